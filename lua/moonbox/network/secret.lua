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
  local sourcePath = { subject = "the source of moonbox.secret" }
  local formatPath = { subject = "the format of moonbox.secret" }
  schema.check(source, "string|function", sourcePath)
  schema.check(format, "string|nil", formatPath)
  if format and (select(2, format:gsub("%%s", "")) ~= 1 or format:find "%c") then
    schema.fail(formatPath, 'must be one line with one %s in it, as in "Bearer %s"')
  elseif type(source) == "function" then
    return setmetatable({ compute = source, format = format }, Secret)
  elseif not source:find "^[%a_][%w_]*$" then
    schema.fail(sourcePath, "must be the name of a variable, not its value")
  end
  secret.variables[source] = true
  return setmetatable({ variable = source, format = format }, Secret)
end

---@param value any
---@return boolean
function secret.is(value)
  return getmetatable(value) == Secret
end

---What a variable or a function has given, less the white space that a file or a command puts around it.
---@param value any
---@return string? # Nil for what is not one line of text.
function secret.trimmed(value)
  local text = type(value) == "string" and value:match "^%s*(.*%S)"
  return text and not text:find "%c" and text or nil
end

---@param value string
---@param format? string
---@return string # The header's text.
function secret.formatted(value, format)
  local before, after = (format or "%s"):match "^(.-)%%s(.*)$"
  return before .. value .. after
end

---Whether a header of this name is taken to hold a credential, whatever its value.
---@param name string
---@return boolean
function secret.isCredentialName(name)
  for _, word in ipairs { "auth", "cookie", "key", "secret", "token" } do
    if name:lower():find(word, 1, true) then
      return true
    end
  end
  return false
end

return secret
