---What Lua's own `table` lacks.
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

---Adds the items to the end of the list.
---@generic T
---@param list T[]
---@param items T[]
---@return T[] list
function tables.append(list, items)
  return table.move(items, 1, #items, #list + 1, list)
end

---A new list of the items of both.
---@generic T
---@param first T[]
---@param second T[]
---@return T[]
function tables.joined(first, second)
  return tables.append(tables.append({}, first), second)
end

---The list of what an iterator gives.
---@generic T
---@param iterator fun(state: any): T?
---@param state? any
---@return T[]
function tables.collect(iterator, state)
  local list = {}
  for item in iterator, state do
    list[#list + 1] = item
  end
  return list
end

---@generic K
---@param map table<K, any>
---@return K[]
function tables.sortedKeys(map)
  local keys = tables.collect(pairs(map))
  table.sort(keys)
  return keys
end

---@param map table
---@return integer
function tables.count(map)
  return #tables.collect(pairs(map))
end

---@param list any[]
---@param wanted any
---@return boolean
function tables.contains(list, wanted)
  for _, item in ipairs(list) do
    if item == wanted then
      return true
    end
  end
  return false
end

---For a part of a document that somebody else wrote.
---@param value any
---@return table # Empty for what is no table.
function tables.orEmpty(value)
  return type(value) == "table" and value or {}
end

return tables
