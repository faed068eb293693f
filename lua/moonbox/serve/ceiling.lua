---A definition's network policy is the ceiling: a request can narrow it, and never widen it.
local identity = require "moonbox.identity"
local changes = require "moonbox.network.changes"
local network = require "moonbox.network"
local refusals = require "moonbox.serve.refusals"
local system = require "moonbox.core.system"

local ceiling = {}

---The policy that `onSession` gave a sandbox in the place of the definition's.
---@class moonbox.serve.HookPolicy
---@field policy moonbox.NetworkPolicy
---@field replaces string The digest of the definition's. Once that is edited, it takes over again.

---@param record moonbox.NetworkRecord
---@return string
local function digest(record)
  return system.sha256(identity.canonical(record.written))
end

---@param sandbox moonbox.Sandbox A new one.
---@return moonbox.serve.HookPolicy?
function ceiling.setByHook(sandbox)
  local record = sandbox._record.network
  return record and record.policy and { policy = record.policy, replaces = digest(record) }
end

---@param lease moonbox.serve.Lease
---@param wish? moonbox.serve.NetworkWish
---@param lenient? boolean
---@return moonbox.NetworkPolicy? # Nil for the definition's.
local function policyFor(lease, wish, lenient)
  local definition, hook = lease.definition, lease.terms.ceiling
  local own = hook and hook.replaces == digest(network.initial(definition)) and hook.policy or nil
  if not wish then
    return own
  end
  -- The definition's consent to an open network is not the client's.
  lease:attach():_require("edgeEgressEnforcement", "narrowing the network")
  local top = own or definition.options.networkPolicy or {}
  local narrowed =
    require("moonbox.serve.narrowing").narrow(top, wish, network.extraHosts(definition), lenient)
  if next(select(2, require("moonbox.network.portable").make(narrowed, definition))) then
    refusals.raise(
      501,
      "the template's network policy has Lua functions, so it can only be closed altogether"
    )
  end
  return narrowed
end

---Replaces the last wish with this one. A refusal changes nothing.
---@param lease moonbox.serve.Lease
---@param wish? moonbox.serve.NetworkWish
function ceiling.apply(lease, wish)
  local sandbox = lease:attach()
  local policy = policyFor(lease, wish)
  if policy then
    changes.set(sandbox, policy, "serve")
  elseif (sandbox:_currentRecord().network or {}).policy then
    changes.renew(sandbox, nil, "serve")
    sandbox:_transport() -- tells the gateway
  end
end

---After a restart. An edited policy would take over from the client's narrowing, so that is made
---anew from it.
---@param lease moonbox.serve.Lease
---@param record moonbox.Record
function ceiling.review(lease, record)
  if network.isEdited(lease.definition, record.network) then
    local ok, policy = pcall(policyFor, lease, lease.terms.network, true)
    changes.renew(lease:attach(), not ok and "deny-all" or policy, "serve")
    if not lease.terms.paused then
      lease:wake()
    end
  end
end

return ceiling
