---Failures: tables with a stable code, which are raised.

---@class moonbox.Error
---@field code moonbox.ErrorCode
---@field message string
---@field hint? string What to try.
---@field reason? string The system's name for the cause, such as "ENOENT".
---@field where? string The user's file and line that the failure came through.
---@field signal? integer Set where a signal caused the failure.

---@alias moonbox.ErrorCode "not_found"|"already_exists"|"not_running"|"timeout"|"cancelled"|"egress_denied"|"capability_unsupported"|"invalid_options"|"provider_misconfigured"|"authentication"|"unavailable"|"exec_failed"|"io_failed"

---@class moonbox.errors
local errors = {}

local Error = debug.getregistry()["moonbox.Error"]

---@param failure moonbox.Error
function Error.__tostring(failure)
  return failure.hint and failure.message .. "\n  " .. failure.hint or failure.message
end

---@param code moonbox.ErrorCode
---@param message string
---@param hint? string
---@param reason? string
---@return moonbox.Error
function errors.new(code, message, hint, reason)
  return setmetatable({ code = code, message = message, hint = hint, reason = reason }, Error)
end

---@param code moonbox.ErrorCode
---@param message string
---@param hint? string
---@param reason? string
function errors.raise(code, message, hint, reason)
  error(errors.new(code, message, hint, reason))
end

---Whether `value` is a failure, and has this code if one is given.
---@param value any
---@param code? moonbox.ErrorCode
---@return boolean
function errors.is(value, code)
  return type(value) == "table"
    and type(value.code) == "string"
    and type(value.message) == "string"
    and (code == nil or value.code == code)
end

---@param failure any Whatever was raised.
---@return string
function errors.messageOf(failure)
  return errors.is(failure) and failure.message or tostring(failure)
end

---Calls `look`, and gives nil where that fails. For what may as well be absent, such as a file that
---cannot be read.
---@generic T
---@param look fun(...): T
---@return T?
function errors.orNil(look, ...)
  local ok, result = pcall(look, ...)
  if not ok and errors.is(result, "cancelled") then
    error(result, 0)
  end
  return ok and result or nil
end

---A session that meets this gets a new sandbox.
---@param id string
---@return moonbox.Error
function errors.gone(id)
  return errors.new("not_found", ("the sandbox %s has been destroyed"):format(id), nil, "gone")
end

---A stream does not know its file's name; this puts it into a failure to read or write.
---@param failure any
---@param path string
---@return any
function errors.naming(failure, path)
  if errors.is(failure) then
    failure.message = failure.message:gsub("^(cannot %a+):", function(start)
      return start .. " " .. path .. ":"
    end)
  end
  return failure
end

---@param provider string
---@param capability string
---@param feature string
---@return moonbox.Error
function errors.lacking(provider, capability, feature)
  return errors.new(
    "capability_unsupported",
    ("%s needs the capability %s, which the provider %s lacks"):format(feature, capability, provider),
    "`moonbox providers` shows what each provider can do"
  )
end

---Refuses something that a provider cannot do.
---@param provider string
---@param capability string
---@param feature string
function errors.unsupported(provider, capability, feature)
  error(errors.lacking(provider, capability, feature))
end

---The innermost call in the user's own code. moonbox's modules have no "@" in their names.
---@return { file: string, line: integer }?
function errors.caller()
  for level = 2, math.huge do
    local frame = debug.getinfo(level, "Sl")
    if not frame then
      return nil
    elseif frame.source:byte() == ("@"):byte() then
      return { file = frame.source:sub(2), line = frame.currentline }
    end
  end
end

return errors
