local tables = {}

---A new table with the fields of `source`, and over them those of `changes`.
---@generic T: table
---@param source T
---@param changes? table
---@return T
function tables.copy(source, changes)
  local result = {}
  for _, layer in ipairs { source, changes } do
    for key, value in pairs(layer) do
      result[key] = value
    end
  end
  return result
end

---A new list of the items of both.
---@generic T
---@param first T[]
---@param second T[]
---@return T[]
function tables.joined(first, second)
  return table.move(second, 1, #second, #first + 1, table.move(first, 1, #first, 1, {}))
end

return tables
