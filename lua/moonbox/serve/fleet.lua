---All sandboxes of one server: it makes them, finds them again after a restart, and ends them on time.
local Lease = require "moonbox.serve.lease"
local Spares = require "moonbox.serve.spares"
local ceiling = require "moonbox.serve.ceiling"
local core = require "moonbox.core.task"
local fs = require "moonbox.core.fs"
local lifecycle = require "moonbox.lifecycle"
local messages = require "moonbox.messages"
local refusals = require "moonbox.serve.refusals"
local state = require "moonbox.state"
local store = require "moonbox.store"
local system = require "moonbox.core.system"
local tasks = require "moonbox.tasks"
local usage = require "moonbox.serve.usage"

---@class moonbox.serve.Fleet
---@field templates table<string, moonbox.Definition>
---@field leases table<string, moonbox.serve.Lease>
---@field spares table<string, moonbox.serve.Spares>
---@field created integer
---@field expired integer
---@field private prefix string Starts the id of each sandbox, and so tells whose it is.
---@field private most integer
---@field private count integer With those in the making.
---@field private rescheduled moonbox.core.Event
---@field private nextExpiry number
---@field private reaper moonbox.Task
local Fleet = {}
Fleet.__index = Fleet

local DEFAULT_SPARES = 2
local LONGEST_SLEEP_MS = 60000 -- timers do not follow a clock that is set, or a machine that sleeps
local RETRY_EXPIRY_MS = 60000

---A spare on a hosted service costs money, and one that can expire would age before it is used.
---@param definition moonbox.Definition
---@return integer
local function defaultSpares(definition)
  local options = definition.options
  return definition.provider.capabilities.endsWithCaller
      and not (options.ttl or options.lifecycle)
      and DEFAULT_SPARES
    or 0
end

---@param folder string The server's.
---@return string
local function findPrefix(folder)
  local path = folder .. "/fleet.json"
  local stored = state.read(
    path,
    'write { "prefix": P } into it, where P is the first 8 characters of its sandboxes\' ids'
  ) or {}
  if not tostring(stored.prefix):find "^i%x%x%x%x%x%x%x$" then
    stored.prefix = "i" .. system.randomHex(7)
    state.write(path, stored)
  end
  return stored.prefix
end

---@return string
function Fleet:newId()
  return self.prefix .. system.randomHex(16)
end

---@private
---@param lease moonbox.serve.Lease
function Fleet:forget(lease)
  if self.leases[lease.id] then
    self.leases[lease.id], self.count = nil, self.count - 1
    lease:release()
  end
end

---Call after a lease's end has changed.
---@param lease moonbox.serve.Lease
function Fleet:reschedule(lease)
  if lease.terms.endAt < self.nextExpiry then
    self.rescheduled:wake()
  end
end

---@private
---@param definition moonbox.Definition
---@param id string
function Fleet:recover(definition, id)
  local folder = definition.directory .. "/" .. id
  local record = store.read(folder)
  local terms = record and Lease.readTerms(folder)
  if not (record and terms) then -- a spare, or debris, of a server that was killed
    return lifecycle.destroy(definition, id)
  end
  local own = self.templates[terms.template]
  if not (own and own.scope == record.scope and own.directory == definition.directory) then
    refusals.raise(404, ("its template %s is now another definition, or none"):format(terms.template))
  end
  local lease = Lease.new(own, id, terms)
  ceiling.review(lease, record)
  self.leases[id], self.count = lease, self.count + 1
end

---@private
function Fleet:recoverAll()
  local seen = {}
  for _, definition in pairs(self.templates) do
    for _, id in ipairs(not seen[definition.directory] and fs.list(definition.directory) or {}) do
      local ok, failure = not id:find("^" .. self.prefix .. ("%x"):rep(16) .. "$"), nil
      if not ok then
        ok, failure = pcall(self.recover, self, definition, id)
      end
      if not ok then
        messages.say(
          ("the sandbox %s is not served: %s"):format(id, failure),
          ("it keeps its files until `moonbox rm --id %s`"):format(id)
        )
      end
    end
    seen[definition.directory] = true
  end
end

---@param lease moonbox.serve.Lease
function Fleet:kill(lease)
  local _ <close> = lease:hold()
  lease:destroy()
  self:forget(lease)
end

---@private
---@param lease moonbox.serve.Lease
function Fleet:expire(lease)
  local _ <close> = lease:hold()
  local terms = lease.terms
  if terms.paused or terms.endAt > system.time() then
    return
  elseif terms.autoPause then
    lease:pause(terms.autoPauseMemory ~= false)
  else
    lease:destroy()
    self:forget(lease)
  end
  self.expired = self.expired + 1
end

---@private
---@param lease moonbox.serve.Lease
function Fleet:beginExpiry(lease)
  lease.retryAt = math.maxinteger
  tasks.spawn(function()
    local ok, failure = pcall(self.expire, self, lease)
    local failed = not ok and self:find(lease.id)
    lease.retryAt = failed and system.time() + RETRY_EXPIRY_MS or nil
    if failed then
      messages.say(("the sandbox %s has timed out but is still there: %s"):format(lease.id, failure))
    end
    self.rescheduled:wake()
  end)
end

---@package
function Fleet:reap()
  while true do
    local now, soonest = system.time(), math.huge
    for _, lease in pairs(self.leases) do
      local due = lease.terms.paused and math.huge or math.max(lease.terms.endAt, lease.retryAt or 0)
      if due <= now then
        self:beginExpiry(lease)
      else
        soonest = math.min(soonest, due)
      end
    end
    self.nextExpiry = soonest
    self.rescheduled:wait(soonest < math.huge and math.min(soonest - now, LONGEST_SLEEP_MS) or nil)
  end
end

---@param settings moonbox.serve.Settings
---@return moonbox.serve.Fleet
function Fleet.open(settings)
  local self = setmetatable({
    templates = settings.templates,
    prefix = findPrefix(settings.folder),
    most = settings.mostSandboxes,
    leases = {},
    spares = {},
    count = 0,
    created = 0,
    expired = 0,
    rescheduled = core.event(),
    nextExpiry = math.huge,
  }, Fleet)
  self:recoverAll()
  for name, definition in pairs(self.templates) do
    self.spares[name] = Spares.new(definition, settings.ready or defaultSpares(definition), function()
      return self:newId()
    end)
  end
  self.reaper = tasks.spawn(function()
    self:reap()
  end)
  return self
end

---@param id? string
---@return moonbox.serve.Lease?
function Fleet:find(id)
  local lease = self.leases[id]
  if lease and not lease:exists() then
    if not lease.ended then
      self:forget(lease)
    end
    return nil
  end
  return lease
end

---@return moonbox.serve.Lease[]
function Fleet:list()
  local leases = {}
  for id in pairs(self.leases) do
    leases[#leases + 1] = self:find(id)
  end
  return leases
end

---Makes a sandbox, and fills in the rest of its terms.
---@param terms table Those of moonbox.serve.Terms that a client chooses.
---@param snapshot? moonbox.serve.Snapshot
---@return moonbox.serve.Lease
function Fleet:create(terms, snapshot)
  if self.count >= self.most then
    self:list() -- drops those that were removed from outside
  end
  if self.count >= self.most then
    refusals.raise(429, ("the server has %d sandboxes, which is its limit"):format(self.most))
  end
  local definition, sandbox = self.templates[terms.template], nil
  self.count = self.count + 1
  local _ <close> = tasks.defer(function(failure)
    if failure then
      self.count = self.count - 1
      if sandbox then
        sandbox:destroy()
      end
    end
  end)
  if snapshot then
    sandbox, terms.ceiling =
      definition:create { id = self:newId(), snapshot = snapshot.source }, snapshot.ceiling
  else
    sandbox = self.spares[terms.template]:take()
    terms.ceiling = ceiling.setByHook(sandbox)
  end
  terms.token, terms.startedAt = system.randomHex(48), system.time()
  terms.endAt = terms.startedAt + terms.timeout * 1000
  local lease = Lease.new(definition, sandbox.id, terms, sandbox)
  if terms.network or snapshot then
    ceiling.apply(lease, terms.network)
  end
  lease:sign()
  self.leases[lease.id], self.created = lease, self.created + 1
  self:reschedule(lease)
  usage.follow(lease)
  return lease
end

---Destroys the spares, and lets go of the rest.
function Fleet:close()
  self.reaper:cancel()
  for _, spares in pairs(self.spares) do
    spares:close()
  end
  for _, lease in ipairs(self:list()) do
    local _ <close> = lease.changing:hold() -- an expiry may be under way
    lease:release()
  end
end

Fleet.__close = Fleet.close

return Fleet
