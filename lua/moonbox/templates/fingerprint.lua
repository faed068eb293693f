---A text that changes with what a function does: with its code, and with the values and functions
---that it refers to. Comments and layout do not count.
local identity = require "moonbox.identity"

local HEADER_SIZE = 32 -- of a chunk of Lua 5.4, with the count of upvalues that follows it
local INTEGER, FLOAT, SHORT_STRING, LONG_STRING = 3, 19, 4, 20
local NUMBER_SIZE, INSTRUCTION_SIZE, UPVALUE_SIZE, SHAPE_SIZE, DEBUG_LISTS = 8, 4, 3, 3, 4

---Even stripped bytecode says on which lines each function starts and ends.
---@param body function
---@return string code
---@return table<string, true> texts Its string constants.
local function withoutLines(body)
  local chunk, position, kept, texts = string.dump(body, true), HEADER_SIZE + 1, {}, {}
  local function size()
    local value = 0
    repeat
      local byte = chunk:byte(position)
      value, position = value << 7 | byte & 0x7f, position + 1
    until byte & 0x80 ~= 0
    return value
  end
  local function keep(count)
    local piece = chunk:sub(position, position + count - 1)
    kept[#kept + 1], position = count .. ":" .. piece, position + count
    return piece
  end
  local function prototype()
    local _ = { size(), size(), size() } -- no source, the first line, the last line
    keep(SHAPE_SIZE)
    keep(size() * INSTRUCTION_SIZE)
    for _ = 1, size() do
      local tag = keep(1):byte()
      if tag == SHORT_STRING or tag == LONG_STRING then
        texts[keep(size() - 1)] = true
      elseif tag == INTEGER or tag == FLOAT then
        keep(NUMBER_SIZE)
      end
    end
    keep(size() * UPVALUE_SIZE)
    for _ = 1, size() do
      prototype()
    end
    position = position + DEBUG_LISTS
  end
  prototype()
  return table.concat(kept), texts
end

---Tables that are the same for every definition, or fill up as they are used.
---@return table<any, string>
local function libraries()
  local names = {}
  for name, library in pairs(package.loaded) do
    if type(library) == "table" and (name:find "^moonbox" or _G[name] == library) then
      names[library] = "library"
    end
  end
  return names
end

---@param keys any[]
---@return any[]
local function sorted(keys)
  local texts = {}
  for _, key in ipairs(keys) do
    texts[key] = type(key) .. tostring(key)
  end
  table.sort(keys, function(a, b)
    return texts[a] < texts[b]
  end)
  return keys
end

---@param root function
---@return string
local function describe(root)
  local parts, seen, queue = {}, libraries(), { root }
  ---@param value any
  local function note(value)
    local kind = type(value)
    if (kind == "table" or kind == "function") and not seen[value] then
      queue[#queue + 1] = value
      seen[value] = "#" .. #queue
    end
    local isPlain = kind == "string" or kind == "number" or kind == "boolean"
    parts[#parts + 1] = isPlain and identity.canonical(value) or seen[value] or kind
  end
  ---@param source table
  ---@param keys table The set to take.
  local function noteFields(source, keys)
    local plain = {}
    for key in next, keys do
      plain[#plain + 1] = (type(key) == "string" or type(key) == "number") and key or nil
    end
    for _, key in ipairs(sorted(plain)) do
      note(key)
      note(rawget(source, key))
    end
  end
  for _, value in ipairs(queue) do
    parts[#parts + 1] = ";"
    if type(value) == "table" then
      noteFields(value, getmetatable(value) and {} or value) -- an object's state is its own affair
    elseif debug.getinfo(value, "S").source:find "^@" or value == root and pcall(string.dump, value) then
      local code, texts = withoutLines(value)
      parts[#parts + 1] = code
      for index = 1, debug.getinfo(value, "u").nups do
        local name, upvalue = debug.getupvalue(value, index)
        if name == "_ENV" then
          noteFields(upvalue, texts)
        else
          note(upvalue)
        end
      end
    end
  end
  return require("moonbox.core.system").sha256(table.concat(parts, "\0"))
end

---@type table<function, string>
local known = setmetatable({}, { __mode = "k" })

---It is taken once for each function, whose own work may change the values that it refers to.
---@param body function
---@return string
return function(body)
  known[body] = known[body] or describe(body)
  return known[body]
end
