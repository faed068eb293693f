---Builds the JSON schemas of the tools' inputs and results.
local json = require "moonbox.core.json"

local shapes = {}

---@class moonbox.ToolDescription As MCP lists it.
---@field name string
---@field description string
---@field inputSchema table
---@field outputSchema table
---@field annotations? { readOnlyHint: boolean }

shapes.READ_ONLY = { readOnlyHint = true }

---@param properties table<string, table>
---@param required string[]
---@return table
function shapes.object(properties, required)
  return {
    type = "object",
    properties = properties,
    required = json.array(required),
    additionalProperties = false,
  }
end

---An object from the names of types by key. One that ends in "?" is optional.
---@param types table<string, string>
---@return table
function shapes.record(types)
  local properties, required = {}, {}
  for key, name in pairs(types) do
    properties[key] = { type = name:match "%a+" }
    required[#required + 1] = name:sub(-1) ~= "?" and key or nil
  end
  table.sort(required)
  return shapes.object(properties, required)
end

---@param description string
---@return table
function shapes.string(description)
  return { type = "string", description = description }
end

---A string that is not empty.
---@param description string
---@return table
function shapes.text(description)
  return { type = "string", minLength = 1, description = description }
end

---@param description string
---@return table
function shapes.flag(description)
  return { type = "boolean", description = description }
end

---@param description string
---@param minimum integer
---@param maximum? integer
---@return table
function shapes.integer(description, minimum, maximum)
  return { type = "integer", minimum = minimum, maximum = maximum, description = description }
end

return shapes
