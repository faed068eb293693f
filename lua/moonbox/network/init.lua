---Which network policy holds for a sandbox, and whether its provider can enforce it. Every sandbox
---passes through here, so the rest loads only for a policy that is a table.
local errors = require "moonbox.errors"
local options = require "moonbox.options"

local network = {}

---@class moonbox.NetworkRecord
---@field written? moonbox.NetworkPolicy The definition's policy when it was last seen, in portable form.
---@field loaded? { file: string, at: integer } The reading of the definition that `written` is from.
---@field policy? moonbox.NetworkPolicy One that was set later. Absent while the definition's holds.
---@field source string
---@field revision? integer Counts changes, so that a slow caller cannot bring an older policy back.
---@field allow? string[] The hosts of `--allow` when the sandbox was created.
---@field generation? integer Counts the times that all added hosts were taken away.
---@field consent? boolean The definition had allowUnenforcedEgress.

---@param definition moonbox.Definition
---@return moonbox.NetworkPolicy?
function network.writtenIn(definition)
  local written = definition.options.networkPolicy
  if type(written) == "table" then
    return (require("moonbox.network.portable").make(written, definition, true))
  end
  return written
end

---@param definition moonbox.Definition
---@return { file: string, at: integer }?
function network.readingOf(definition)
  return definition.loadable and { file = definition.file, at = definition.loadedAt } or nil
end

---@param definition moonbox.Definition
---@param record moonbox.NetworkRecord
---@return boolean
local function differs(definition, record)
  local canonical = require("moonbox.identity").canonical
  return canonical(record.written) ~= canonical(network.writtenIn(definition))
end

---Whether the sandbox has seen an edit that was made after this process read the definition.
---@param definition moonbox.Definition
---@param record? moonbox.NetworkRecord
---@return boolean
function network.isOutdated(definition, record)
  if not (record and record.loaded and record.loaded.file == definition.file) then
    return false
  end
  return record.loaded.at > definition.loadedAt
    and record.loaded.at <= require("moonbox.core.system").time() -- or the clock was set back
    and differs(definition, record)
end

---The policy before any hosts are added. Nil for the default. A caller that names a sandbox by its
---id may lack the definition.
---@param definition moonbox.Definition
---@param record? moonbox.NetworkRecord
---@return moonbox.NetworkPolicy?
function network.base(definition, record)
  if record and network.isOutdated(definition, record) then
    return record.policy or record.written
  end
  return record and record.policy
    or definition.options.networkPolicy
    or (not definition.file and record and record.written or nil)
end

---The hosts of `--allow` and MOONBOX_EGRESS_ALLOWLIST.
---@param definition moonbox.Definition
---@param record? moonbox.NetworkRecord
---@return string[]
function network.extraHosts(definition, record)
  local hosts, seen = {}, {}
  local origins = { "--allow", "--allow", "MOONBOX_EGRESS_ALLOWLIST" }
  local lists =
    { record and record.allow or {}, definition.flags.allow or {}, options.listVariable(origins[3]) }
  for index, list in ipairs(lists) do
    for _, host in ipairs(list) do
      local parsed, problem = require("moonbox.network.pattern").parse(host)
      if not parsed then
        local message = ("%s has %q, which is no host pattern"):format(origins[index], host)
        errors.raise("invalid_options", message, problem)
      end
      hosts[#hosts + 1], seen[host] = not seen[host] and host or nil, true
    end
  end
  return hosts
end

---@param definition moonbox.Definition
---@param record? moonbox.NetworkRecord
---@return moonbox.NetworkPolicy
function network.inForce(definition, record)
  local policy, hosts = network.base(definition, record), network.extraHosts(definition, record)
  if #hosts == 0 or type(policy) == "string" then
    return policy or "deny-all"
  end
  local widened = require("moonbox.tables").copy(policy or {} --[[@as table]])
  for key, value in pairs(widened.allow or {}) do
    hosts[type(key) == "number" and #hosts + 1 or key] = value
  end
  widened.allow = hosts
  return widened
end

---Refuses a policy that would not hold.
---@param definition moonbox.Definition
---@param record? moonbox.NetworkRecord
function network.check(definition, record)
  local provider, policy = definition.provider, network.inForce(definition, record)
  if provider.capabilities.edgeEgressEnforcement then
    if type(policy) == "table" and policy.caFile then
      require("moonbox.network.portable").roots { caFile = definition:resolvePath(policy.caFile) }
    end
    return provider.checkPolicy and provider.checkPolicy(policy)
  end
  network.checkUnenforced(definition, record)
end

---Refuses a policy that must not go without enforcement.
---@param definition moonbox.Definition
---@param record? moonbox.NetworkRecord
function network.checkUnenforced(definition, record)
  local policy = network.inForce(definition, record)
  if policy == "allow-all" then
    return
  elseif require("moonbox.network.policy").hasRules(policy) then
    errors.unsupported(definition.providerName, "edgeEgressEnforcement", "a rule that changes requests")
  elseif
    not (definition.options.allowUnenforcedEgress or (not definition.file and record and record.consent))
  then
    errors.raise(
      "provider_misconfigured",
      ("the provider %s cannot enforce the network policy (%s): it lacks edgeEgressEnforcement"):format(
        definition.providerName,
        type(policy) == "string" and policy or "a list of hosts"
      ),
      'to run with an open network, set networkPolicy = "allow-all", allowUnenforcedEgress = true or MOONBOX_ALLOW_UNENFORCED_EGRESS=1'
    )
  end
end

---@param definition moonbox.Definition
---@param policy? moonbox.NetworkPolicy One that overrides the definition's.
---@return moonbox.NetworkRecord
function network.initial(definition, policy)
  local record = {
    written = network.writtenIn(definition),
    loaded = network.readingOf(definition),
    policy = policy and require("moonbox.network.portable").forStoring(policy, definition),
    source = policy and "create" or definition.options.networkPolicy and "definition" or "default",
    allow = definition.flags.allow,
    consent = definition.options.allowUnenforcedEgress,
  }
  network.check(definition, record)
  return record
end

---@param sandbox moonbox.Sandbox
---@return boolean
local function isStale(sandbox)
  return sandbox._networkIsStale ~= nil
    or (sandbox._keeper ~= nil and sandbox._keeper.isLost())
    or (sandbox._outpost ~= nil and sandbox._outpost.isLost())
end

---Gives the sandbox's gateway, if it needs one or has one, this caller's policy and secrets, unless
---it has them already. Starts a keeper in the place of one that has died.
---@param sandbox moonbox.Sandbox
function network.connect(sandbox)
  if not (sandbox._instance.plumbing and isStale(sandbox)) then
    return
  end
  local isFirst = not sandbox._networkTurn
  sandbox._networkTurn = sandbox._networkTurn or require("moonbox.tasks").mutex()
  local _ <close> = sandbox._networkTurn:hold()
  if not isStale(sandbox) then
    return
  end
  local attempt = {} -- a change made meanwhile replaces it, and is not forgotten
  sandbox._networkIsStale = attempt
  local record = isFirst and sandbox._record or sandbox:_currentRecord()
  local policy = network.inForce(sandbox._definition, record.network)
  local hasOutpost = sandbox._instance.reachOutpost ~= nil
  if hasOutpost then
    require("moonbox.keeper.envoy").update(sandbox)
  end
  local isNeeded = record.ports ~= nil
    or (
      not hasOutpost
      and policy ~= "deny-all"
      and not require("moonbox.network.policy").allowsNothing(policy)
    )
  if isNeeded or require("moonbox.core.fs").stat(sandbox._folder .. "/network") then
    require("moonbox.keeper.client").update(sandbox, isNeeded)
  end
  if sandbox._networkIsStale == attempt then
    sandbox._networkIsStale = nil
  end
end

---Whether the definition's policy is no longer the one that the sandbox last saw.
---@param definition moonbox.Definition
---@param record? moonbox.NetworkRecord
---@return boolean
function network.isEdited(definition, record)
  if not (definition.file and record) then
    return false
  end
  return differs(definition, record) and not network.isOutdated(definition, record)
end

---On reconnecting: a policy that was edited in the definition takes over from any other.
---@param sandbox moonbox.Sandbox
function network.reconcile(sandbox)
  local definition, record = sandbox._definition, sandbox._record.network
  if network.isEdited(definition, record) then
    require("moonbox.network.changes").renew(sandbox, nil, "definition")
  else
    network.check(definition, record)
  end
end

---The values of headers are left out.
---@param definition moonbox.Definition
---@param record? moonbox.NetworkRecord
---@return { policy: any, source: string, enforced: boolean }
function network.describe(definition, record)
  local inForce = network.inForce(definition, record)
  if record and network.isEdited(definition, record) then -- the next call will apply the edit
    inForce = network.inForce(definition, { source = "definition", allow = record.allow })
    record = nil
  end
  local source = record and record.source or "definition"
  return {
    policy = (require("moonbox.network.portable").make(inForce, definition, true)),
    source = source == "default" and record and record.allow and "--allow" or source,
    enforced = definition.provider.capabilities.edgeEgressEnforcement or false,
  }
end

return network
