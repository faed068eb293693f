---Replaces the policy of a sandbox that exists.
local network = require "moonbox.network"

local changes = {}

---Whoever sets a policy by hand means all of it. A hook's is part of what `--allow` adds to.
local endsAddedHosts = { ["net set"] = true, setNetworkPolicy = true }

---@param sandbox moonbox.Sandbox
---@param record moonbox.NetworkRecord
---@param onlyOver? integer The revision that it may replace.
---@return moonbox.NetworkRecord? replaced
local function store(sandbox, record, onlyOver)
  local replaced
  sandbox:_updateRecord(function(stored)
    local revision = (stored.network or {}).revision or 0
    if revision == (onlyOver or revision) then
      replaced, stored.network, record.revision = stored.network, record, revision + 1
    end
  end)
  return replaced
end

---@param sandbox moonbox.Sandbox
---@param record moonbox.NetworkRecord
---@return moonbox.NetworkRecord? replaced
local function apply(sandbox, record)
  local definition, instance, before = sandbox._definition, sandbox._instance, sandbox._record.network
  record.allow, record.generation = before and before.allow, before and before.generation
  if endsAddedHosts[record.source] then
    record.allow, record.generation = nil, (record.generation or 0) + 1
  end
  network.check(definition, record)
  if sandbox.capabilities.edgeEgressEnforcement and not instance.plumbing then
    local set = sandbox:_operation "setNetworkPolicy"
    local canonical = require("moonbox.identity").canonical
    local isEdit = before and canonical(before.written) ~= canonical(record.written)
    set(network.inForce(definition, record), isEdit and { written = record.written } or nil)
  end
  local replaced = store(sandbox, record)
  sandbox._networkIsStale = true
  return replaced
end

---@param sandbox moonbox.Sandbox
---@param policy moonbox.NetworkPolicy
---@param source string
function changes.set(sandbox, policy, source)
  local old = sandbox:_currentRecord().network or network.initial(sandbox._definition)
  policy = require("moonbox.network.portable").forStoring(policy, sandbox._definition)
  local record =
    { written = old.written, loaded = old.loaded, consent = old.consent, source = source, policy = policy }
  if network.isEdited(sandbox._definition, old) then -- an edit that no call has applied yet is older than this
    record.written, record.loaded =
      network.writtenIn(sandbox._definition), network.readingOf(sandbox._definition)
  end
  local replaced = apply(sandbox, record)
  if sandbox._instance.plumbing then
    local ok, failure = pcall(sandbox._transport, sandbox)
    if not ok then
      store(sandbox, replaced or old, record.revision)
      error(failure, 0)
    end
  end
end

---Takes note of the definition's policy as it is now, so that an edit to it does not take over from
---`policy`. It holds from the sandbox's next call.
---@param sandbox moonbox.Sandbox
---@param policy? moonbox.NetworkPolicy Default: the definition's.
---@param source string
function changes.renew(sandbox, policy, source)
  local record = network.initial(sandbox._definition, policy)
  record.source = policy and source or record.source
  apply(sandbox, record)
end

return changes
