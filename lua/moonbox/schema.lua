---Checks tables that users write. A rule is one of:
---  * the names of types, as in "string|function";
---  * a table of rules by key, which allows no other key;
---  * a function of the value and its path, which returns what the value should be if it is not.
local schema = {}

---@alias moonbox.Rule string|table<string, any>|fun(value: any, path: moonbox.Path): string?

---The keys that lead to a value.
---@class moonbox.Path
---@field [integer] string|integer
---@field subject string What the table is, such as "sb:run".
---@field origin? { file: string, line: integer } Where to look for it. Default: the caller.

---@param path moonbox.Path
---@param problem string Follows the value's name.
---@param hint? string
function schema.fail(path, problem, hint)
  require("moonbox.diagnose").fail(path, problem, hint)
end

---@param value any
---@param names string
---@return boolean
local function hasType(value, names)
  local name = type(value)
  return names == name
    or names == "any"
    or names:find("%f[%a]" .. name .. "%f[%A]") ~= nil
    or (name == "number" and math.tointeger(value) ~= nil and names:find("integer", 1, true) ~= nil)
end

---@param value any
---@param rule moonbox.Rule
---@param path moonbox.Path
---@param key string|integer
function schema.checkField(value, rule, path, key)
  path[#path + 1] = key
  schema.check(value, rule, path)
  path[#path] = nil
end

---@param value any
---@param rule moonbox.Rule
---@param path moonbox.Path
function schema.check(value, rule, path)
  local expected
  if type(rule) == "string" then
    expected = not hasType(value, rule)
      and rule:gsub("%a+", "a %0"):gsub("|", " or "):gsub("a i", "an i"):gsub("a nil", "nil")
  elseif type(rule) == "function" then
    expected = rule(value, path)
  elseif type(value) ~= "table" then
    expected = "a table"
  else
    for key, field in pairs(value) do
      if rule[key] == nil then
        require("moonbox.diagnose").unknownKey(path, key, rule)
      end
      schema.checkField(field, rule[key], path, key)
    end
  end
  if expected then
    require("moonbox.diagnose").wrongValue(path, expected, value)
  end
end

---Checks the optional table of options of a call, and returns it.
---@generic T
---@param options T?
---@param rule moonbox.Rule
---@param subject string
---@return T
function schema.options(options, rule, subject)
  if options == nil then
    return {}
  end
  schema.check(options, rule, { subject = subject })
  return options
end

---@param rule moonbox.Rule
---@return moonbox.Rule
function schema.list(rule)
  return function(value, path)
    if type(value) ~= "table" then
      return "a list"
    end
    local count = 0
    for _ in pairs(value) do
      count = count + 1
      if value[count] == nil then
        local hint = type(next(value)) == "string" and "one item needs braces of its own: { { ... } }" or nil
        schema.fail(path, "must be a list with no names and no holes", hint)
      end
      schema.checkField(value[count], rule, path, count)
    end
  end
end

---@param rule moonbox.Rule
---@return moonbox.Rule
function schema.map(rule)
  return function(value, path)
    if type(value) ~= "table" then
      return "a table of names and values"
    end
    for key, item in pairs(value) do
      if type(key) ~= "string" then
        schema.fail(path, "must be a table of names and values, not a list", "write { NAME = value }")
      end
      schema.checkField(item, rule, path, key)
    end
  end
end

---@param choices string[]
---@return moonbox.Rule
function schema.oneOf(choices)
  return function(value)
    for _, choice in ipairs(choices) do
      if value == choice then
        return nil
      end
    end
    return 'one of "' .. table.concat(choices, '", "') .. '"'
  end
end

---@param least integer
---@param most? integer
---@return moonbox.Rule
function schema.integer(least, most)
  return function(value)
    local whole = type(value) == "number" and math.tointeger(value)
    if not whole or whole < least or (most and whole > most) then
      return most and ("a whole number from %d to %d"):format(least, most)
        or ("a whole number of at least %d"):format(least)
    end
  end
end

---A table rule in which some keys must be present.
---@param fields table<string, moonbox.Rule>
---@param keys string[]
---@return moonbox.Rule
function schema.requiring(fields, keys)
  return function(value, path)
    schema.check(value, fields, path)
    for _, key in ipairs(keys) do
      if value[key] == nil then
        schema.fail(path, "lacks " .. key)
      end
    end
  end
end

schema.positive = schema.integer(1)
schema.port = schema.integer(1, 65535)

---A string that the system can take as a path, a name or an argument.
---@type moonbox.Rule
function schema.text(value)
  if type(value) ~= "string" or value == "" or value:find("\0", 1, true) then
    return "a string that is not empty and has no NUL byte"
  end
end

local strings = schema.map "string"

---@type moonbox.Rule
function schema.environment(value, path)
  schema.check(value, strings, path)
  for name, text in pairs(value) do
    if not name:find "^[^=%z]+$" then
      schema.fail(path, ("has %q, which cannot be the name of a variable"):format(name))
    elseif text:find("\0", 1, true) then
      schema.fail(path, "has a NUL byte in " .. name)
    end
  end
end

return schema
