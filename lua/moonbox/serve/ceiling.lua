---A definition's network policy is the ceiling: a request can narrow it, and never widen it.
local refusals = require "moonbox.serve.refusals"

local ceiling = {}

---@class moonbox.serve.NetworkWish
---@field allowInternetAccess? boolean
---@field allowOut? string[]
---@field denyOut? string[]
---@field rules? table<string, { transform?: { headers?: table<string, string> } }[]>

---The policy that `onSession` gave a new sandbox in the place of the definition's.
---@param sandbox moonbox.Sandbox
---@return moonbox.NetworkPolicy?
function ceiling.setByHook(sandbox)
  return (sandbox._record.network or {}).policy
end

---@param lease moonbox.serve.Lease
---@param wish? moonbox.serve.NetworkWish
function ceiling.apply(lease, wish)
  if wish then
    refusals.raise(501, "a request cannot change the network policy")
  end
  return lease
end

---@param lease moonbox.serve.Lease
function ceiling.review(lease)
  return lease
end

return ceiling
