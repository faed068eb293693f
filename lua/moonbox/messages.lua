---What moonbox itself says, on stderr.
local messages = {}

---Makes text from a sandbox or a file safe to show: nothing in it can steer a terminal.
---@param text any
---@return string
function messages.printable(text)
  local function escape(character)
    return ("\\x%02x"):format(character:byte(-1))
  end
  return (tostring(text):gsub("[%z\1-\8\11-\31\127]", escape):gsub("\194[\128-\159]", escape))
end

---@param message string
---@param hint? string
function messages.say(message, hint)
  io.stderr:write(messages.printable("moonbox: " .. message .. (hint and "\n  " .. hint or "") .. "\n"))
end

---Says anything that was raised.
---@param failure any
function messages.report(failure)
  if not require("moonbox.errors").is(failure) then
    return messages.say(tostring(failure))
  end
  local where = failure.where and not failure.message:find(failure.where, 1, true) and failure.where .. ": "
  messages.say((where or "") .. failure.message, failure.hint)
end

return messages
