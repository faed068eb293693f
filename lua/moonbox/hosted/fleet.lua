---The sandboxes of one hosted service, and their records. Callers on several machines share them,
---set-up completes once, and a failure leaves nothing.
local adoption = require "moonbox.hosted.adoption"
local core = require "moonbox.core.task"
local errors = require "moonbox.errors"
local fs = require "moonbox.core.fs"
local labels = require "moonbox.hosted.labels"
local store = require "moonbox.store"
local system = require "moonbox.core.system"
local tasks = require "moonbox.tasks"

local FRESH_MS = 1000

---A file that is there while the request that creates a sandbox is under way, and how long that may take.
local CREATING, CREATING_MS = "/creating", 15000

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

---@param context moonbox.ProviderContext
---@param service fun(): moonbox.hosted.Service
---@return moonbox.hosted.Fleet
function Fleet.new(context, service)
  return setmetatable({ context = context, service = service, making = {} }, Fleet)
end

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

return Fleet
