---All sandboxes of one server: it makes them, finds them again after a restart, and ends them on time.
local Lease = require "moonbox.serve.lease"
local Replicas = require "moonbox.serve.replicas"
local Spares = require "moonbox.serve.spares"
local ceiling = require "moonbox.serve.ceiling"
local core = require "moonbox.core.task"
local fs = require "moonbox.core.fs"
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
---@field replicas? moonbox.serve.Replicas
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

---A sandbox that no client has yet.
---@package
---@param definition moonbox.Definition
---@return moonbox.Sandbox
function Fleet:make(definition)
  return Lease.areShared(definition) and assert(self.replicas):make(definition)
    or definition:create { id = self:newId() }
end

---@param lease moonbox.serve.Lease
function Fleet:keep(lease)
  self.leases[lease.id], self.count = lease, self.count + 1
  self:reschedule(lease)
end

---@param lease moonbox.serve.Lease
function Fleet:forget(lease)
  if self.leases[lease.id] == lease then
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
  local folder = definition:_folderOf(id)
  local record = store.read(folder)
  local terms = record and Lease.readTerms(folder)
  if not (record and terms) then -- a spare, or debris, of a server that was killed
    return require("moonbox.removal").destroy(definition, id)
  end
  local own = self.templates[terms.template]
  if not (own and own.scope == record.scope and own.directory == definition.directory) then
    refusals.raise(404, ("its template %s is now another definition, or none"):format(terms.template))
  end
  local lease = Lease.new(own, id, terms)
  ceiling.review(lease, record)
  self:keep(lease)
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
  if lease:isShared() then
    local record = Replicas.takeTurn(lease.definition, lease.id)
    if not record then
      self:find(lease.id) -- another replica has prolonged it, or is ending it
      return lease.terms.endAt <= system.time() and self:forget(lease)
    end
    lease:takeNote(record)
  end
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
    local failed = not ok and self.leases[lease.id] and lease:exists()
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
  self.replicas = Replicas.open(self, settings.name)
  for name, definition in pairs(self.templates) do
    self.spares[name] = Spares.new(settings.ready or defaultSpares(definition), function()
      return self:make(definition)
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
  if self.replicas and self.replicas:owns(id) then
    return self.replicas:find(id --[[@as string]])
  end
  local lease = self.leases[id]
  if lease and not lease:exists() then
    if not lease.ended then
      self:forget(lease)
    end
    return nil
  end
  return lease
end

---The leases that this process holds.
---@return moonbox.serve.Lease[]
function Fleet:held()
  local leases = {}
  for id, lease in pairs(self.leases) do
    leases[#leases + 1] = lease:isShared() and lease or self:find(id)
  end
  return leases
end

---Those of its replicas too.
---@return moonbox.serve.Lease[]
function Fleet:list()
  local leases = self.replicas and self.replicas:list() or {}
  for _, lease in ipairs(self:held()) do
    leases[#leases + 1] = not lease:isShared() and lease or nil
  end
  return leases
end

---For a request that does not name its sandbox.
---@param test fun(terms: moonbox.serve.Terms): boolean
---@return string? id
function Fleet:search(test)
  for id, lease in pairs(self.leases) do
    if test(lease.terms) then
      return id
    end
  end
  for _, lease in ipairs(self.replicas and self.replicas:search() or {}) do
    if test(lease.terms) then
      return lease.id
    end
  end
end

---What an earlier request with this Idempotency-Key has made.
---@param key string
---@return moonbox.serve.Lease?
function Fleet:findByKey(key)
  for id, lease in pairs(self.leases) do
    if lease.terms.idempotencyKey == key then
      return self:find(id)
    end
  end
  return self.replicas and self.replicas:find(self.replicas:idFor(key))
end

---Makes a sandbox, and fills in the rest of its terms.
---@param terms table Those of moonbox.serve.Terms that a client chooses.
---@param snapshot? moonbox.serve.Snapshot
---@return moonbox.serve.Lease
function Fleet:create(terms, snapshot)
  if self.count >= self.most then
    self:held() -- drops those that were removed from outside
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
    sandbox = terms.idempotencyKey
        and Lease.areShared(definition)
        and assert(self.replicas):make(definition, terms.idempotencyKey)
      or self.spares[terms.template]:take()
    terms.ceiling = ceiling.setByHook(sandbox)
  end
  terms.token, terms.startedAt = system.randomHex(48), system.time()
  terms.endAt = terms.startedAt + terms.timeout * 1000
  local lease = Lease.new(definition, sandbox.id, terms, sandbox)
  if terms.network or snapshot then
    ceiling.apply(lease, terms.network)
  end
  lease:sign()
  if self.leases[lease.id] then -- a request has found it in its record already
    self:forget(self.leases[lease.id])
  end
  self.count, self.created = self.count - 1, self.created + 1
  self:keep(lease)
  usage.follow(lease)
  return lease
end

---Destroys the spares, and lets go of the rest.
function Fleet:close()
  self.reaper:cancel()
  if self.replicas then
    self.replicas:close()
  end
  for _, spares in pairs(self.spares) do
    spares:close()
  end
  for _, lease in ipairs(self:held()) do
    local _ <close> = lease.changing:hold() -- an expiry may be under way
    lease:release()
  end
end

Fleet.__close = Fleet.close

return Fleet
