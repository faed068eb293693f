---The grammar of network policies.
local schema = require "moonbox.schema"

local policy = {}

---@alias moonbox.NetworkPolicy "allow-all"|"deny-all"|table

local strings = schema.list(schema.text)

local fields = {
  allow = "table",
  deny = strings,
  subnets = { allow = strings, deny = strings },
  hosts = schema.map "string",
  caFile = schema.text,
  onRequest = "function",
}

---@type moonbox.Rule
function policy.rule(value, path)
  if type(value) == "table" then
    schema.check(value, fields, path)
  elseif value ~= "allow-all" and value ~= "deny-all" then
    return '"allow-all", "deny-all" or a table'
  end
end

---@param value moonbox.NetworkPolicy
---@return boolean
function policy.allowsNothing(value)
  if type(value) == "string" then
    return value == "deny-all"
  end
  return not next(value.allow or {}) and not next((value.subnets or {}).allow or {})
end

---Whether it changes requests, or looks into them, and does more than let hosts through.
---@param value moonbox.NetworkPolicy
---@return boolean
function policy.hasRules(value)
  for _, rules in pairs(type(value) == "table" and value.allow or {}) do
    if type(rules) == "table" and next(rules) then
      return true
    end
  end
  return false
end

return policy
