---Words the message for a mistake in a table: its file, its line, and what was probably meant.
local errors = require "moonbox.errors"
local fs = require "moonbox.core.fs"
local tables = require "moonbox.tables"

local diagnose = {}

---Edits between two words, with a swap of neighbours counted as one.
---@param a string
---@param b string
---@return integer
local function distance(a, b)
  local previous, current = {}, {}
  for j = 0, #b do
    current[j] = j
  end
  for i = 1, #a do
    local before = previous
    previous, current = current, { [0] = i }
    for j = 1, #b do
      local change = a:byte(i) == b:byte(j) and 0 or 1
      current[j] = math.min(previous[j] + 1, current[j - 1] + 1, previous[j - 1] + change)
      if i > 1 and j > 1 and a:byte(i) == b:byte(j - 1) and a:byte(i - 1) == b:byte(j) then
        current[j] = math.min(current[j], before[j - 2] + 1)
      end
    end
  end
  return current[#b]
end

---@param word string
---@param candidates string[]
---@return string?
---@return number cost How many edits away it is.
function diagnose.nearest(word, candidates)
  local best, least = nil, math.huge
  word = word:sub(1, 64):lower()
  for _, candidate in ipairs(candidates) do
    local cost = distance(word, candidate:lower())
    if #word > 2 and candidate:lower():find(word, 1, true) then
      cost = math.min(cost, 2)
    end
    if cost < least or (cost == least and candidate < best) then
      best, least = candidate, cost
    end
  end
  return best, least
end

---The end of a message about a word that is none of the candidates. Empty unless one is close.
---@param word string
---@param candidates string[]
---@param form string How to write a candidate, such as "--%s".
---@return string
function diagnose.guess(word, candidates, form)
  local nearest, cost = diagnose.nearest(word, candidates)
  return cost <= 2 and ("; did you mean %s?"):format(form:format(nearest)) or ""
end

---@param file string
---@return string[]
local function codeLines(file)
  local lines = {}
  local source = (errors.orNil(fs.readFile, file) or "")
    :gsub("\r\n?", "\n")
    :gsub("%-%-%[(=*)%[(.-)%]%1%]", function(_, comment)
      return (comment:gsub("[^\n]", ""))
    end)
  for line in (source .. "\n"):gmatch "(.-)\n" do
    lines[#lines + 1] = line:gsub("^%s*%-%-.*", ""):gsub("%s%-%- .*", "")
  end
  return lines
end

---Lua keeps no positions for a table's keys, so this follows the path through the source text:
---forwards from the call, and backwards for a table that was built before it.
---@param path moonbox.Path
---@param origin { file: string, line: integer }
---@return integer
local function findLine(path, origin)
  local lines, found = codeLines(origin.file), origin.line
  for _, key in ipairs(path) do
    local pattern = type(key) == "string" and "%f[%w_]" .. key:gsub("%p", "%%%0") .. "[\"'%]%s]*=[^=]"
    for step = 0, pattern and #lines - 1 or -1 do
      local number = found + step <= #lines and found + step or #lines - step
      if
        (lines[number] .. " "):find(pattern --[[@as string]])
      then
        found = number
        break
      end
    end
  end
  return found
end

---@param path moonbox.Path
---@param count integer
---@return string
local function pathName(path, count)
  local name = ""
  for index = 1, count do
    local key = path[index]
    local plain = type(key) == "string" and key:find "^[%a_][%w_]*$"
    name = name .. (plain and (index > 1 and "." or "") .. key or ("[%q]"):format(key))
  end
  return name == "" and path.subject or name
end

---@param path moonbox.Path
---@param message string
---@param hint? string
---@param code? moonbox.ErrorCode
function diagnose.raiseAt(path, message, hint, code)
  local origin = path.origin or errors.caller()
  local failure = errors.new(code or "invalid_options", message, hint)
  if origin then
    failure.where = origin.file .. ":" .. findLine(path, origin)
    failure.message = failure.where .. ": " .. message
  end
  error(failure)
end

---@param path moonbox.Path
---@param problem string
---@param hint? string
function diagnose.fail(path, problem, hint)
  local within = #path > 0 and " (in " .. path.subject .. ")" or ""
  diagnose.raiseAt(path, pathName(path, #path) .. " " .. problem .. within, hint)
end

---@param path moonbox.Path
---@param expected string
---@param value any
function diagnose.wrongValue(path, expected, value)
  local shown = "a " .. type(value)
  if type(value) == "string" then
    -- A long string may be a secret that was put in the wrong place.
    shown = #value <= 24 and ("%q"):format(value) or "this string"
  elseif type(value) == "number" or type(value) == "boolean" or value == nil then
    shown = tostring(value)
  end
  diagnose.fail(path, ("must be %s, not %s"):format(expected, shown))
end

---@param path moonbox.Path
---@param key any
---@param known table<string, any>
function diagnose.unknownKey(path, key, known)
  local names = tables.sortedKeys(known)
  local hint = "the keys are " .. table.concat(names, ", ")
  if type(key) ~= "string" then
    diagnose.fail(path, "has a value with no key", hint)
  end
  local message = ('unknown key "%s" in %s'):format(key, pathName(path, #path))
  local nearest = diagnose.nearest(key, names)
  path[#path + 1] = key
  diagnose.raiseAt(path, nearest and message .. ('; did you mean "%s"?'):format(nearest) or message, hint)
end

return diagnose
