---Makes a provider of a service that can create, find, list and remove sandboxes with labels. Callers
---on several machines then share its sandboxes, set-up completes once, and a failure leaves nothing.
local adoption = require "moonbox.hosted.adoption"
local core = require "moonbox.core.task"
local errors = require "moonbox.errors"
local fs = require "moonbox.core.fs"
local labels = require "moonbox.hosted.labels"
local store = require "moonbox.store"
local system = require "moonbox.core.system"
local tables = require "moonbox.tables"
local tasks = require "moonbox.tasks"

local hosted = { CLAIM = labels.CLAIM, EDIT = labels.EDIT }

local FRESH_MS = 1000

---A file that is there while the request that creates a sandbox is under way, and how long that may take.
local CREATING, CREATING_MS = "/creating", 15000

---A sandbox as its service describes it. A plugin may add fields.
---@class moonbox.hosted.Remote
---@field id string
---@field key? string The service's own name for it, where that is not the id.
---@field labels? table<string, string>
---@field state string
---@field policy? moonbox.NetworkPolicy The one in force, less its headers.
---@field edit? string The last that `setNetwork` was given, kept where the sandbox cannot change it.

---@class moonbox.hosted.Service
---@field lookup fun(self: any, id: string, key?: string): moonbox.hosted.Remote? Does not wake it.
---@field list fun(self: any): moonbox.hosted.Remote[]
---@field create fun(self: any, id: string, spec: moonbox.SandboxSpec, labels: table<string, string>): moonbox.hosted.Remote Raises already_exists where another caller came first.
---@field remove fun(self: any, id: string, claim?: string, key?: string) Can be repeated. Given a claim, it spares a sandbox with another.
---@field instance fun(self: any, remote: moonbox.hosted.Remote): moonbox.Instance Sends nothing.
---@field setNetwork? fun(self: any, remote: moonbox.hosted.Remote, policy: moonbox.NetworkPolicy, edit?: string) Without an edit, the last one stays.
---@field prepare fun(self: any, instance: moonbox.Instance, remote: moonbox.hosted.Remote) Waits until a new sandbox answers, and makes its working directory.

---A sandbox that this process is making.
---@class moonbox.hosted.Making
---@field claim string
---@field record? moonbox.Record Absent for a throwaway.
---@field refused? boolean Its creation was turned down, so removing it is a precaution that may fail alike.
---@field instance? moonbox.Instance
---@field key? string

---@class moonbox.hosted.Fleet
---@field context moonbox.ProviderContext
---@field service fun(): moonbox.hosted.Service
---@field making table<string, moonbox.hosted.Making>
---@field latest? { id: string, remote: moonbox.hosted.Remote, at: number } Saves `find` a request after `load`.
local Fleet = {}
Fleet.__index = Fleet

---@param id string
---@return moonbox.Record?
function Fleet:copy(id)
  return errors.orNil(store.read, self.context.directory .. "/" .. id)
end

---@param id string
---@return moonbox.hosted.Remote?
---@return moonbox.hosted.Facts facts
---@return moonbox.Record? copy This machine's record, if it is of that very sandbox.
function Fleet:lookup(id)
  local copy = self:copy(id)
  local known = copy and copy.hosted or {}
  local remote = self.service():lookup(id, known.key)
  local facts = remote and labels.decode(remote.labels)
  self.latest = facts and { id = id, remote = remote, at = core.now() }
  ---@cast facts moonbox.hosted.Facts
  return facts and remote, facts, facts and known.claim == facts.claim and copy or nil
end

---@param remote moonbox.hosted.Remote
---@return moonbox.Instance
function Fleet:instance(remote)
  local service = self.service()
  local instance = service:instance(remote)
  instance.setNetworkPolicy = service.setNetwork
    and function(policy, edit)
      service:setNetwork(remote, policy, edit and labels.digest(edit.written))
    end
  return instance
end

---@param id string
---@return moonbox.Record?
---@return any version
function Fleet:load(id)
  if self.making[id] then
    return self.making[id].record, true
  end
  local remote, facts, record = self:lookup(id)
  local folder = self.context.directory .. "/" .. id
  local isDebris = remote and store.isUnfinished(folder)
  if not remote or isDebris and facts.throwaway then
    return nil
  elseif isDebris and require("moonbox.records").ownClaim(folder) == facts.claim then
    return { settingUp = { claim = facts.claim, at = facts.createdAt } }, {}
  elseif not record then
    record = adoption.record(remote, facts, self.service():instance(remote), self.context.options)
    record.hosted = { claim = facts.claim, key = remote.key }
  end
  adoption.recognize(record, remote, facts, self.context.options)
  return record, true
end

---@param id string
---@param record moonbox.Record
---@param version any
---@return true
function Fleet:save(id, record, version)
  local making = self.making[id]
  if not version then
    self.making[id] = { claim = record.settingUp.claim, record = record }
  elseif making and making.instance then
    adoption.writeNote(making.instance, making.claim, record)
    if not record.settingUp then
      record.hosted, self.making[id] = { claim = making.claim, key = making.key }, nil
    end
  end
  return true
end

---@param id string
---@return moonbox.Instance?
function Fleet:find(id)
  local latest = self.latest
  self.latest = nil
  local remote = latest and latest.id == id and core.now() - latest.at < FRESH_MS and latest.remote
    or self:lookup(id)
  return remote and self:instance(remote)
end

---@param id string
---@param spec moonbox.SandboxSpec
---@return moonbox.Instance
function Fleet:get(id, spec)
  local making, record = self.making[id] or { claim = system.randomHex(16) }, spec.record
  local facts = {
    claim = making.claim,
    createdAt = system.time(),
    policy = labels.digest((record.network or {}).written),
    session = record.session,
    scope = record.scope,
    throwaway = spec.throwaway,
  }
  self.making[id] = making
  -- A request that is given up half way could create the sandbox after it has been looked for.
  local ok, remote = tasks.shielded(pcall, function()
    local mark = self.context.directory .. "/" .. id .. CREATING
    fs.open(mark, "w"):close()
    local _ <close> = tasks.defer(function()
      fs.remove(mark)
    end)
    return self.service():create(id, spec, labels.encode(facts, spec.options.labels))
  end)
  if not ok then
    local failure = remote --[[@as moonbox.api.Failure]]
    making.refused = errors.is(failure, "provider_misconfigured") or errors.is(failure) and failure.untouched
    error(failure, 0)
  end
  local instance = self:instance(remote)
  making.key = remote.key
  tasks.within(spec.options.startupTimeoutMs, "while the sandbox starts", function()
    self.service():prepare(instance, remote)
  end)
  if making.record then
    adoption.writeNote(instance, making.claim, making.record)
  end
  making.instance = instance
  return instance
end

---The request of a caller that was killed may not have been carried out yet.
---@param id string
function Fleet:awaitCreation(id)
  local mark = fs.stat(self.context.directory .. "/" .. id .. CREATING)
  while mark and math.abs(system.time() - mark.modifiedAt) < CREATING_MS and not self.service():lookup(id) do
    core.sleep(FRESH_MS / 2)
  end
end

---@param id string
function Fleet:destroy(id)
  local making = self.making[id]
  self.making[id], self.latest = nil, nil
  local ok, failure = pcall(function()
    self:awaitCreation(id)
    self.service():remove(id, making and making.claim, making and making.key)
  end)
  if not ok and not (making and making.refused) then
    error(failure, 0)
  end
end

---@return string[] ids
---@return table learnt
function Fleet:list()
  local ids, learnt = {}, {}
  for _, remote in ipairs(self.service():list()) do
    local facts = labels.decode(remote.labels)
    if facts and not learnt[remote.id] then
      ids[#ids + 1] = remote.id
      learnt[remote.id] = { record = self:copy(remote.id) or adoption.outline(facts), state = remote.state }
    end
  end
  return ids, learnt
end

---@param context moonbox.ProviderContext
---@param service fun(): moonbox.hosted.Service Raises where there are no credentials.
---@param fields table The rest of the provider: `capabilities`, `options`, `checkPolicy` and so on.
---@return moonbox.Provider
function hosted.provider(context, service, fields)
  local fleet = setmetatable({ context = context, service = service, making = {} }, Fleet)
  ---@param method function
  ---@return function
  local function bound(method)
    return function(...)
      return method(fleet, ...)
    end
  end
  return tables.copy(fields, {
    get = bound(Fleet.get),
    find = bound(Fleet.find),
    list = bound(Fleet.list),
    destroy = bound(Fleet.destroy),
    records = { load = bound(Fleet.load), save = bound(Fleet.save) },
    state = function(id)
      return (fleet:lookup(id) or { state = "gone" }).state
    end,
  })
end

---Puts `make` off until its result is first needed, since a definition must load without credentials.
---@generic T
---@param make fun(): T
---@return fun(): T
function hosted.once(make)
  local made
  return function()
    made = made or make()
    return made
  end
end

---A variable of the host, unless it is blank.
---@param context moonbox.ProviderContext
---@param name string
---@return string?
function hosted.variable(context, name)
  return (context.env[name] or ""):match "^%s*(.*%S)"
end

---@param service string
---@param id string
---@param claim? string That of the sandbox which has the name. Without one it is not moonbox's.
function hosted.refuseTakenName(service, id, claim)
  local code = claim and "already_exists" or "provider_misconfigured"
  errors.raise(code, ("%s has another sandbox named %s"):format(service, id))
end

---Many images have no /workspace, and a user who needs sudo to make it.
local MAKE_WORKSPACE = [[
{ mkdir -p /workspace && [ -w /workspace ] || sudo -n install -d -o "$(id -u)" -g "$(id -g)" /workspace; } 2>&1 &&
  echo ready]]

---@param run fun(command: string): string Gives its stdout.
function hosted.makeWorkspace(run)
  local said = run(require("moonbox.shell").join { "/bin/sh", "-c", MAKE_WORKSPACE })
  if not said:find "ready%s*$" then
    errors.raise(
      "io_failed",
      "cannot make /workspace: " .. said:match("[^\n]*"):sub(1, 200),
      "use an image whose user can write there"
    )
  end
end

return hosted
