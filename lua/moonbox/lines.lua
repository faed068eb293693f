---Picks a range of lines out of a stream of chunks. A line ends at LF, CRLF or a lone CR.
local lines = {}

---Gives a function that takes each chunk in turn, and returns its part of the range, and whether
---the range is over.
---@param first integer
---@param last number
---@return fun(chunk: string): string, boolean
function lines.selector(first, last)
  local line, afterReturn = 1, false
  return function(chunk)
    local from, to = line >= first and line <= last and 1 or nil, nil
    local position = 1
    if afterReturn and chunk:byte() == 10 then -- the rest of the previous line's ending
      position = 2
      from = line - 1 >= first and 1 or from and 2
    end
    afterReturn = false
    local hasReturns = chunk:find("\r", 1, true)
    while line <= last do
      local ending = chunk:find(hasReturns and "[\r\n]" or "\n", position, not hasReturns)
      if not ending then
        to = #chunk
        break
      end
      if chunk:byte(ending) == 13 then
        afterReturn = ending == #chunk
        ending = chunk:byte(ending + 1) == 10 and ending + 1 or ending
      end
      line, position = line + 1, ending + 1
      from = line == first and position or from
    end
    return from and chunk:sub(from, to or position - 1) or "", line > last and not afterReturn
  end
end

return lines
