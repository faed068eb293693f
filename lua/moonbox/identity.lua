---The names of sessions and the ids of sandboxes.
local errors = require "moonbox.errors"
local system = require "moonbox.core.system"

local identity = {}

local KEY_DIGITS, CONFIGURATION_DIGITS = 14, 6

---Sessions and snapshots have names of one form.
---@param name any
---@param problem string Follows the name in the message.
---@param reserved? string A pattern that the name must not have.
function identity.checkName(name, problem, reserved)
  if
    type(name) ~= "string"
    or #name > 128
    or not name:find "^%w[%w._:@-]*$"
    or reserved and name:find(reserved)
  then
    errors.raise(
      "invalid_options",
      ("%s %s"):format(type(name) == "string" and ("%q"):format(name:sub(1, 140)) or tostring(name), problem),
      "use up to 128 letters, digits and . _ : @ -, starting with a letter or a digit"
    )
  end
end

---@param name any
function identity.checkSession(name)
  identity.checkName(name, "is not a session name")
end

---@param id any
---@return boolean
function identity.isId(id)
  return type(id) == "string" and #id <= 63 and id:find "^%w[%w_-]*$" ~= nil
end

---@param id any
function identity.checkId(id)
  if not identity.isId(id) then
    errors.raise(
      "invalid_options",
      ("%s is not a sandbox id"):format(type(id) == "string" and ("%q"):format(id:sub(1, 80)) or tostring(id)),
      "use up to 63 letters, digits, _ and -, starting with a letter or a digit"
    )
  end
end

---Equal for equal values, whatever the order of their keys.
---@param value any
---@return string
function identity.canonical(value)
  if type(value) ~= "table" then
    return type(value) == "function" and "function"
      or ("%q"):format(math.type(value) and math.tointeger(value) or value)
  end
  local parts = {}
  for key, item in pairs(value) do
    parts[#parts + 1] = identity.canonical(key) .. "=" .. identity.canonical(item)
  end
  table.sort(parts)
  return "{" .. table.concat(parts, ",") .. "}"
end

---What all sandboxes that a session has ever had share in their ids.
---@param scope string
---@param session string
---@return string
function identity.sessionKey(scope, session)
  return system.sha256(scope .. "\0" .. session):sub(1, KEY_DIGITS)
end

---At most 49 lower-case letters, digits and hyphens, which every provider can take.
---@param definition moonbox.Definition
---@param session string
---@return string
function identity.forSession(definition, session)
  local options = definition.options
  local fixed = { definition.providerName, image = options.image }
  for _, key in ipairs(definition.provider.fixedOptions or {}) do
    fixed[key] = options[key]
  end
  local label = (options.namePrefix .. "-" .. session):lower():gsub("%W+", "-"):sub(1, 28):gsub("%-$", "")
  local configuration = system.sha256(identity.canonical(fixed)):sub(1, CONFIGURATION_DIGITS)
  return label .. "-" .. identity.sessionKey(definition.scope, session) .. configuration
end

---@param id string
---@param sessionKey string
---@return boolean
function identity.belongsTo(id, sessionKey)
  return identity.keyOf(id) == sessionKey
end

---The session key in the id of a session's sandbox.
---@param id string
---@return string
function identity.keyOf(id)
  return id:sub(-KEY_DIGITS - CONFIGURATION_DIGITS, -CONFIGURATION_DIGITS - 1)
end

---@param definition moonbox.Definition
---@return string
function identity.fresh(definition)
  return definition.options.namePrefix .. "-" .. system.randomHex(20)
end

return identity
