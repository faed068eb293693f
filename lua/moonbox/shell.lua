---Words for a POSIX shell.
local shell = {}

---@param word string
---@return string
function shell.quote(word)
  if word:find "^[%w_./:@%%+,-]+$" then
    return word
  end
  -- Whole scripts are quoted, and gsub would try its pattern at every byte.
  local pieces, start = {}, 1
  repeat
    local stop = word:find("'", start, true) or #word + 1
    pieces[#pieces + 1], start = word:sub(start, stop - 1), stop + 1
  until stop > #word
  return "'" .. table.concat(pieces, [['\'']]) .. "'"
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
