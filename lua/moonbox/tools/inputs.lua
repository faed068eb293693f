---Checks a tool's input against its JSON schema, and resolves the paths in it.
local errors = require "moonbox.errors"
local schema = require "moonbox.schema"

local inputs = {}

---@type moonbox.Rule
local function filled(value)
  return (type(value) ~= "string" or value == "") and "a string that is not empty" or nil
end

---@param shape table
---@return moonbox.Rule
local function ruleOf(shape)
  if shape.type == "object" then
    local fields = {}
    for key, property in pairs(shape.properties) do
      fields[key] = ruleOf(property)
    end
    return schema.requiring(fields, shape.required)
  elseif shape.type == "array" then
    local list = schema.list(ruleOf(shape.items))
    return function(value, path)
      schema.check(value, list, path)
      if #value < shape.minItems or #value > shape.maxItems then
        schema.fail(path, ("must have from %d to %d items"):format(shape.minItems, shape.maxItems))
      end
    end
  elseif shape.type == "integer" then
    return schema.integer(shape.minimum, shape.maximum)
  end
  return shape.enum and schema.oneOf(shape.enum) or shape.minLength and filled or shape.type
end

---@type table<moonbox.ToolDescription, moonbox.Rule>
local rules = {}

---The file tools name their file in two ways, and models mix them up.
local synonyms = { path = "filePath", filePath = "path" }

---@param tool moonbox.ToolDescription
---@param input any
---@return table # A copy, which the tool may change.
function inputs.check(tool, input)
  local given = input == nil and {} or input
  if type(given) == "table" then
    local copy = {}
    for key, value in pairs(given) do
      local synonym = synonyms[key]
      local renamed = synonym and given[synonym] == nil and tool.inputSchema.required[1] == synonym
      copy[renamed and synonym or key] = math.type(value) and math.tointeger(value) or value
    end
    given = copy
  end
  rules[tool] = rules[tool] or ruleOf(tool.inputSchema)
  schema.check(given, rules[tool], { subject = "the input of " .. tool.name })
  return given
end

---@param sandbox moonbox.Sandbox
---@return string? # Nil for a user who has none.
function inputs.home(sandbox)
  sandbox._home = sandbox._home or sandbox:run('printf %s "$HOME"').stdout
  return sandbox._home:match "^/[^\0\n]*$"
end

---@param sandbox moonbox.Sandbox
---@param path? string
---@return string
function inputs.path(sandbox, path)
  path = path ~= "" and path or "."
  local first, rest = path:match "^([^/]*)(.*)$"
  if first == "~" or first == "$HOME" or first == "${HOME}" then
    path = (inputs.home(sandbox) or error(errors.new("not_found", "the sandbox's user has no home folder")))
      .. rest
  end
  return sandbox:resolvePath(path)
end

return inputs
