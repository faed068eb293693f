---Words for a POSIX shell.
local shell = {}

---@param word string
---@return string
function shell.quote(word)
  return word:find "^[%w_./:@%%+,-]+$" and word or "'" .. word:gsub("'", [['\'']]) .. "'"
end

---@param words string[]
---@return string
function shell.join(words)
  local quoted = {}
  for index, word in ipairs(words) do
    quoted[index] = shell.quote(word)
  end
  return table.concat(quoted, " ")
end

return shell
