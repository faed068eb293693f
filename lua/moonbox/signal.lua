---Signals as users name them.
local errors = require "moonbox.errors"

local signal = {}

---@param name any Such as "TERM", "SIGTERM", "term" or 15.
---@return integer
function signal.number(name)
  local number = math.tointeger(tonumber(name) or 0)
  if number == 0 and type(name) == "string" then
    number = require("moonbox.core.signals").number((name:upper():gsub("^SIG", "")))
  end
  if not number or number < 1 or number > 64 then
    errors.raise(
      "invalid_options",
      ("%s is not a signal"):format(name),
      "give a name such as TERM, or a number"
    )
  end
  return number --[[@as integer]]
end

return signal
