---Which network policy holds for a sandbox, and whether its provider can enforce it.
local errors = require "moonbox.errors"
local identity = require "moonbox.identity"
local options = require "moonbox.options"

local network = {}

---@class moonbox.NetworkRecord
---@field declared string The digest of the definition's policy when it was last seen.
---@field source string
---@field policy? moonbox.NetworkPolicy Absent while the definition's holds.
---@field consent? boolean|"allow-all" The definition had allowUnenforcedEgress, or else that policy.

---@param definition moonbox.Definition
---@return string
local function digest(definition)
  return require("moonbox.core.system").sha256(identity.canonical(definition.options.networkPolicy))
end

---Adds the hosts of `--allow` and MOONBOX_EGRESS_ALLOWLIST.
---@param definition moonbox.Definition
---@param policy? moonbox.NetworkPolicy Nil for the default.
---@return moonbox.NetworkPolicy
local function withExtraHosts(definition, policy)
  local hosts = options.listVariable "MOONBOX_EGRESS_ALLOWLIST"
  local flagged = definition.flags.allow or {}
  table.move(flagged, 1, #flagged, #hosts + 1, hosts)
  if #hosts == 0 or type(policy) == "string" then
    return policy or "deny-all"
  end
  local widened = {}
  for key, value in pairs(policy or {}) do
    widened[key] = value
  end
  for key, value in pairs(widened.allow or {}) do
    hosts[type(key) == "number" and #hosts + 1 or key] = value
  end
  widened.allow = hosts
  return widened
end

---@param definition moonbox.Definition
---@param record? moonbox.NetworkRecord
---@return moonbox.NetworkPolicy
function network.inForce(definition, record)
  return withExtraHosts(definition, record and record.policy or definition.options.networkPolicy)
end

---A caller with no definition file goes by what the sandbox's creator agreed to. Having asked for an
---open network is no consent to a stricter policy that would not hold.
---@param definition moonbox.Definition
---@param record? moonbox.NetworkRecord
---@return boolean
local function hasConsent(definition, record)
  local stored = not definition.file and record or {}
  return definition.options.allowUnenforcedEgress
    or stored.consent == true
    or (stored.consent == "allow-all" and not stored.policy and not definition.options.networkPolicy)
end

---Refuses a policy that would not hold.
---@param definition moonbox.Definition
---@param record? moonbox.NetworkRecord
function network.check(definition, record)
  local provider, policy = definition.provider, network.inForce(definition, record)
  if provider.capabilities.edgeEgressEnforcement then
    return provider.checkPolicy and provider.checkPolicy(policy)
  elseif policy == "allow-all" then
    return
  elseif require("moonbox.network.policy").hasRules(policy) then
    errors.unsupported(definition.providerName, "edgeEgressEnforcement", "a rule that changes requests")
  elseif not hasConsent(definition, record) then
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
    declared = digest(definition),
    source = policy and "create" or definition.options.networkPolicy and "definition" or "default",
    policy = policy,
    consent = definition.options.allowUnenforcedEgress
      or definition.options.networkPolicy == "allow-all" and "allow-all",
  }
  network.check(definition, record)
  return record
end

---@param sandbox moonbox.Sandbox
---@param record moonbox.NetworkRecord
local function apply(sandbox, record)
  local definition = sandbox._definition
  network.check(definition, record)
  if sandbox.capabilities.edgeEgressEnforcement then
    local set = sandbox._instance.setNetworkPolicy
    if not set then
      errors.raise(
        "capability_unsupported",
        ("the provider %s has no setNetworkPolicy"):format(definition.providerName)
      )
    end
    set(network.inForce(definition, record))
  end
  sandbox:_updateRecord(function(stored)
    stored.network = record
  end)
end

---@param sandbox moonbox.Sandbox
---@param policy moonbox.NetworkPolicy
---@param source string
function network.set(sandbox, policy, source)
  local old = sandbox._record.network or network.initial(sandbox._definition)
  apply(sandbox, { declared = old.declared, consent = old.consent, source = source, policy = policy })
end

---On reconnecting: a policy that was edited in the definition takes over from any other.
---@param sandbox moonbox.Sandbox
function network.reconcile(sandbox)
  local definition, record = sandbox._definition, sandbox._record.network
  if definition.file and record and record.declared ~= digest(definition) then
    apply(sandbox, network.initial(definition))
  else
    network.check(definition, record)
  end
end

---@param definition moonbox.Definition
---@param record? moonbox.NetworkRecord
---@return { policy: any, source: string, enforced: boolean }
function network.describe(definition, record)
  local policy = network.inForce(definition, record)
  return {
    policy = pcall(require("moonbox.core.json").encode, policy) and policy or "see the definition",
    source = record and record.source or "definition",
    enforced = definition.provider.capabilities.edgeEgressEnforcement or false,
  }
end

return network
