---Lets servers of one name on several machines serve the same sandboxes. The terms of a lease are then
---part of the record that its provider keeps. A server holds only the leases that it has lately used,
---and reads the terms again for each request.
local Lease = require "moonbox.serve.lease"
local ceiling = require "moonbox.serve.ceiling"
local core = require "moonbox.core.task"
local errors = require "moonbox.errors"
local lifecycle = require "moonbox.lifecycle"
local messages = require "moonbox.messages"
local records = require "moonbox.records"
local store = require "moonbox.store"
local system = require "moonbox.core.system"
local tasks = require "moonbox.tasks"

---A sandbox's place in a server, in its record.
---@class moonbox.serve.SharedLease
---@field server string
---@field terms? moonbox.serve.Terms Absent until a client has it.
---@field dueAt? integer When some server must look at it.
---@field turnEndsAt? integer Until then, one server is ending it.

---@class moonbox.serve.Replicas
---@field prefix string
---@field private fleet moonbox.serve.Fleet
---@field private places moonbox.Definition[] One for each place in which records are kept.
---@field private usedAt table<moonbox.serve.Lease, number>
---@field private listing moonbox.Mutex
---@field private nextListing? moonbox.Task
---@field private sweeper moonbox.Task
local Replicas = {}
Replicas.__index = Replicas

local SWEEP_MS, KEPT_UNUSED_MS, TURN_MS = 5000, 20000, 60000
local LONGEST_PAUSE_MS = 60000
local UNCLAIMED_LIFE_MS = 3600000
local SEARCH_PAUSE_MS = 200

---@param id? string
---@return boolean
function Replicas:owns(id)
  return id ~= nil and id:find("^" .. self.prefix .. ("%x"):rep(16) .. "$") ~= nil
end

---@param key? string A client's Idempotency-Key, from which every server makes the same id.
---@return string
function Replicas:idFor(key)
  return self.prefix .. (key and system.sha256(key):sub(1, 16) or system.randomHex(16))
end

---A sandbox that no client has yet. If this server is killed, another removes it in time.
---@param definition moonbox.Definition
---@param key? string
---@return moonbox.Sandbox
function Replicas:make(definition, key)
  return require("moonbox.creation").create(definition, { id = self:idFor(key) }, function(sandbox)
    sandbox._record.lease = { server = self.prefix, dueAt = system.time() + UNCLAIMED_LIFE_MS }
  end)
end

---Nil for a sandbox that no client has, or whose template this server lacks.
---@private
---@param id string
---@param record moonbox.Record
---@return moonbox.serve.Lease?
function Replicas:leaseOf(id, record)
  local terms = (record.lease or {}).terms
  local definition = terms and self.fleet.templates[terms.template]
  return terms and definition and definition.scope == record.scope and Lease.new(definition, id, terms) or nil
end

---@param lease moonbox.serve.Lease
function Replicas:noteUse(lease)
  self.usedAt[lease] = core.now()
end

---@private
---@param lease moonbox.serve.Lease
function Replicas:drop(lease)
  self.fleet:forget(lease)
  local lock <close> = require("moonbox.core.fs").tryLock(lease.folder)
  if lock and not require("moonbox.container").isTethered(lease.folder) then
    store.remove(lease.folder) -- only a copy
  end
end

---@param id string
---@return moonbox.serve.Lease?
function Replicas:find(id)
  local fleet, record = self.fleet, nil
  if fleet.leases[id] then -- so that no sweep drops it meanwhile
    self:noteUse(fleet.leases[id])
  end
  for _, definition in ipairs(fleet.leases[id] and { fleet.leases[id].definition } or self.places) do
    record = record or records.fetch(definition, id)
  end
  local lease = fleet.leases[id] ---@type moonbox.serve.Lease?
  if lease and not (record and (record.lease or {}).terms) then
    return not lease.ended and self:drop(lease) or nil
  elseif lease and record then
    lease:takeNote(record)
  elseif record then
    lease = self:leaseOf(id, record)
    if lease then
      fleet:keep(lease)
      ceiling.review(lease, record)
    end
  end
  if lease then
    self:noteUse(lease)
  end
  return lease and not lease.ended and lease or nil
end

---All leases, of which this server keeps none.
---@return moonbox.serve.Lease[]
function Replicas:list()
  local leases = {}
  for _, place in ipairs(self.places) do
    for id, record in pairs(place.provider.records.leased(self.prefix)) do
      leases[#leases + 1] = self:leaseOf(id, record)
    end
  end
  return leases
end

---As `list`, for requests that have proved nothing yet. Those that wait together share one listing.
---@return moonbox.serve.Lease[]
function Replicas:search()
  if not self.nextListing then
    self.nextListing = tasks.spawn(function()
      local _ <close> = self.listing:hold()
      core.sleep(SEARCH_PAUSE_MS)
      self.nextListing = nil
      return self:list()
    end)
  end
  return self.nextListing:join()
end

---Whether this server is the one to end a sandbox that is due.
---@param definition moonbox.Definition
---@param id string
---@return moonbox.Record? # Nil where it is not due after all, or another server has the turn.
function Replicas.takeTurn(definition, id)
  local isOurs
  local record = records.update(definition, id, function(record)
    local shared, now = assert(record.lease), system.time()
    isOurs = (shared.dueAt or math.huge) <= now and (shared.turnEndsAt or 0) <= now
    shared.turnEndsAt = isOurs and now + TURN_MS or shared.turnEndsAt
  end)
  return isOurs and record or nil
end

---@private
---@param place moonbox.Definition
---@param id string
---@param record moonbox.Record
function Replicas:seeTo(place, id, record)
  if record.lease.terms then
    return self:find(id) -- the fleet ends those that it holds
  end
  local ok, failure = pcall(lifecycle.find, place, id) -- clears a set-up that has died
  if ok and Replicas.takeTurn(place, id) then
    require("moonbox.removal").destroy(place, id)
  elseif not ok and not errors.is(failure, "not_found") then
    error(failure, 0)
  end
end

---@package
function Replicas:sweep()
  for _, lease in pairs(self.fleet.leases) do
    local isBusy = next(lease.requests)
      or next(lease.watchers)
      or lease:connected()
      or lease.retryAt == math.maxinteger
    if self:owns(lease.id) and not isBusy and core.now() - (self.usedAt[lease] or 0) > KEPT_UNUSED_MS then
      self:drop(lease)
    end
  end
  for _, place in ipairs(self.places) do
    for id, record in pairs(place.provider.records.leased(self.prefix, system.time())) do
      self:seeTo(place, id, record)
    end
  end
end

---A policy that was edited since the last start reaches sandboxes that nobody uses too.
---@package
function Replicas:reviewPolicies()
  for _, place in ipairs(self.places) do
    for id, record in pairs(place.provider.records.leased(self.prefix)) do
      local lease = self:leaseOf(id, record)
      if lease and require("moonbox.network").isEdited(lease.definition, record.network) then
        self:find(id)
      end
    end
  end
end

---@param replicas moonbox.serve.Replicas
local function watchOver(replicas)
  local duty, lastProblem = Replicas.reviewPolicies, nil
  while true do
    local began = core.now()
    local ok, failure = pcall(duty, replicas)
    if errors.is(failure, "cancelled") then
      return
    elseif not ok and tostring(failure) ~= lastProblem then
      messages.report(failure)
    end
    duty, lastProblem = ok and Replicas.sweep or duty, not ok and tostring(failure) or nil
    -- A sweep that takes long is a burden to the provider too.
    local pause = math.min(math.max(SWEEP_MS, 10 * (core.now() - began)), LONGEST_PAUSE_MS)
    core.sleep(pause * (0.9 + math.random() / 5))
  end
end

---Nil where no template's provider keeps leases.
---@param fleet moonbox.serve.Fleet
---@param name string The servers'.
---@return moonbox.serve.Replicas?
function Replicas.open(fleet, name)
  local places, seen = {}, {}
  for _, definition in pairs(fleet.templates) do
    if Lease.areShared(definition) then
      local fixed = { definition.providerName }
      for _, key in ipairs(definition.provider.fixedOptions or {}) do
        fixed[key] = definition.options[key]
      end
      local place = require("moonbox.identity").canonical(fixed)
      definition.isResident = true
      places[#places + 1], seen[place] = not seen[place] and definition or nil, true
    end
  end
  if not places[1] then
    return nil
  end
  local self = setmetatable({
    prefix = "r" .. system.sha256(name):sub(1, 7),
    fleet = fleet,
    places = places,
    usedAt = setmetatable({}, { __mode = "k" }),
    listing = tasks.mutex(),
  }, Replicas)
  self.sweeper = tasks.spawn(function()
    watchOver(self)
  end)
  return self
end

function Replicas:close()
  self.sweeper:cancel()
end

return Replicas
