---A value that a policy names but that never enters a sandbox.
local schema = require "moonbox.schema"

local secret = {}

---@class moonbox.Secret
---@field variable? string
---@field compute? fun(): string?
---@field format? string
local Secret = {}

function Secret.__tostring()
  return "moonbox.secret"
end

---The variables that this process has named as secrets.
---@type table<string, true>
secret.variables = {}

---@param source string|fun(): string? The name of a variable of the host, or a function.
---@param format? string Holds %s where the value goes.
---@return moonbox.Secret
function secret.new(source, format)
  schema.check(source, "string|function", { subject = "the source of moonbox.secret" })
  schema.check(format, "string|nil", { subject = "the format of moonbox.secret" })
  if type(source) == "function" then
    return setmetatable({ compute = source, format = format }, Secret)
  end
  secret.variables[source] = true
  return setmetatable({ variable = source, format = format }, Secret)
end

return secret
