---Snapshots, which serve as templates, and forks.
local fs = require "moonbox.core.fs"
local json = require "moonbox.core.json"
local messages = require "moonbox.messages"
local refusals = require "moonbox.serve.refusals"
local sandboxes = require "moonbox.serve.sandboxes"
local schema = require "moonbox.schema"
local state = require "moonbox.state"
local system = require "moonbox.core.system"
local tasks = require "moonbox.tasks"
local wire = require "moonbox.serve.wire"

---@class moonbox.serve.Snapshot
---@field id string
---@field source string The provider's id for it.
---@field template string
---@field sandbox string
---@field startedAt integer When it was taken.
---@field name? string
---@field envs? table<string, string>
---@field ceiling? moonbox.serve.HookPolicy

---One file for each snapshot of a server.
---@class moonbox.serve.Snapshots
---@field private folder string
---@field private byId table<string, moonbox.serve.Snapshot>
local Snapshots = {}
Snapshots.__index = Snapshots

local PAGE_SIZE, MOST_FORKS = 100, 20

---@param folder string
---@return moonbox.serve.Snapshots
function Snapshots.open(folder)
  local self = setmetatable({ folder = folder, byId = {} }, Snapshots)
  for _, file in ipairs(fs.list(folder) or {}) do
    local id = file:match "^(%w+)%.json$"
    local ok, snapshot = pcall(state.read, folder .. "/" .. file)
    if id and ok then
      self.byId[id] = snapshot
    elseif id then
      messages.report(snapshot)
    end
  end
  return self
end

---@param reference string An id, or a name, which stands for the latest snapshot that has it.
---@return moonbox.serve.Snapshot?
function Snapshots:find(reference)
  reference = reference:gsub(":default$", "")
  local latest
  for _, snapshot in pairs(self.byId) do
    if snapshot.name == reference and not (latest and latest.startedAt > snapshot.startedAt) then
      latest = snapshot
    end
  end
  return self.byId[reference] or latest
end

---@param lease moonbox.serve.Lease
---@return moonbox.serve.Snapshot
local function take(lease)
  local _ <close> = lease:hold()
  sandboxes.requireRunning(lease)
  return {
    source = lease:wake():snapshot().id,
    id = "s" .. system.randomHex(23),
    template = lease.terms.template,
    sandbox = lease.id,
    startedAt = system.time(),
    envs = lease.terms.envs,
    ceiling = lease.terms.ceiling,
  }
end

---@param snapshot moonbox.serve.Snapshot
---@return table
local function describe(snapshot)
  return { snapshotID = snapshot.id, names = json.array { snapshot.name } }
end

local createRule = {
  name = function(value)
    local fits = type(value) == "string" and #value <= 128 and value:find "^%w[%w._-]*$"
    return not fits and "up to 128 letters, digits and . _ -" or nil
  end,
  memory = "boolean",
}

---@type moonbox.serve.Handler
function Snapshots.create(request)
  local body, self = wire.read(request, createRule), request.server.snapshots
  if body.memory then
    refusals.raise(501, "moonbox's snapshots hold files, and no memory")
  elseif request.server.fleet.templates[body.name] then
    refusals.raise(409, ("%s is the name of a template"):format(body.name))
  end
  local snapshot = take(request.lease)
  snapshot.name = body.name
  local _ <close> = tasks.defer(function(failure)
    if failure then
      request.lease.definition:deleteSnapshot(snapshot.source)
    end
  end)
  state.write(("%s/%s.json"):format(self.folder, snapshot.id), snapshot)
  self.byId[snapshot.id] = snapshot
  wire.reply(request, 201, describe(snapshot))
end

---@type moonbox.serve.Handler
function Snapshots.list(request)
  local sandbox, name, found = request.query.sandboxID, request.query.name, {}
  for _, snapshot in pairs(request.server.snapshots.byId) do
    local named = not name or name == snapshot.name or name == snapshot.id
    found[#found + 1] = named and (not sandbox or sandbox == snapshot.sandbox) and snapshot or nil
  end
  wire.replyWithPage(request, found, describe, PAGE_SIZE)
end

---@type moonbox.serve.Handler
function Snapshots.delete(request)
  local self, reference = request.server.snapshots, request.parameters.templateID
  local snapshot = self:find(reference)
    or error(refusals.new(404, ("the snapshot %s was not found"):format(reference)))
  local definition = request.server.fleet.templates[snapshot.template]
    or error(refusals.new(409, ("the server no longer has its template %s"):format(snapshot.template)))
  definition:deleteSnapshot(snapshot.source)
  self.byId[snapshot.id] = nil
  fs.remove(("%s/%s.json"):format(self.folder, snapshot.id))
  wire.reply(request, 204)
end

local forkRule = { timeout = sandboxes.timeoutRule, count = schema.integer(1, MOST_FORKS) }

---@type moonbox.serve.Handler
function Snapshots.fork(request)
  local body, lease = wire.read(request, forkRule), request.lease
  local forks, snapshot = {}, take(lease)
  local _ <close> = tasks.defer(function()
    lease.definition:deleteSnapshot(snapshot.source)
  end)
  for index = 1, body.count or 1 do
    forks[index] = function()
      local terms = { timeout = body.timeout or sandboxes.DEFAULT_TIMEOUT }
      for key in ("template snapshot metadata envs autoPause autoPauseMemory autoResume network"):gmatch "%a+" do
        terms[key] = lease.terms[key]
      end
      local ok, result = pcall(request.server.fleet.create, request.server.fleet, terms, snapshot)
      return ok and { sandbox = sandboxes.access(result) } or { error = select(2, refusals.asPlain(result)) }
    end
  end
  wire.reply(request, 201, tasks.all(forks))
end

return Snapshots
