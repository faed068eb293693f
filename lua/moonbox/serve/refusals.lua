---How a failure looks to a client: an HTTP status, and the name of a Connect code.
local errors = require "moonbox.errors"

local refusals = {}

---@class moonbox.serve.Refusal: moonbox.Error
---@field httpStatus? integer
---@field plain? boolean Has the control plane's form on every route.

local statusOfCode = {
  invalid_options = 400,
  authentication = 401,
  egress_denied = 403,
  not_found = 404,
  already_exists = 409,
  cancelled = 499,
  capability_unsupported = 501,
  not_running = 503,
  unavailable = 503,
  timeout = 504,
}

local statusOfReason = {
  EISDIR = 400,
  ENOTDIR = 400,
  ENOTEMPTY = 400,
  ENAMETOOLONG = 400,
  ELOOP = 400,
  EINVAL = 400,
  EXDEV = 400,
  E2BIG = 400,
  EACCES = 403,
  EPERM = 403,
  EROFS = 403,
  ENOSPC = 507,
  EDQUOT = 507,
}

---Each status's Connect code, and the status that Connect gives that code where it is another.
local connectCodes = {
  [400] = { "invalid_argument" },
  [401] = { "unauthenticated" },
  [403] = { "permission_denied" },
  [404] = { "not_found" },
  [409] = { "already_exists" },
  [412] = { "failed_precondition", 400 },
  [413] = { "resource_exhausted", 429 },
  [415] = { "invalid_argument" },
  [429] = { "resource_exhausted" },
  [499] = { "canceled" },
  [501] = { "unimplemented" },
  [502] = { "unavailable", 503 },
  [503] = { "unavailable" },
  [504] = { "deadline_exceeded" },
  [507] = { "resource_exhausted", 429 },
}

---@param status integer
---@param message string
---@param hint? string
---@return moonbox.serve.Refusal
function refusals.new(status, message, hint)
  local failure = errors.new("invalid_options", message, hint) --[[@as moonbox.serve.Refusal]]
  failure.httpStatus = status
  return failure
end

---@param status integer
---@param message string
---@param hint? string
function refusals.raise(status, message, hint)
  error(refusals.new(status, message, hint))
end

---What the SDKs take to mean that a sandbox is dead. They look for "was not found".
---@param hint? string
---@return moonbox.serve.Refusal
function refusals.gone(hint)
  local failure = refusals.new(502, "The sandbox was not found", hint)
  failure.plain = true
  return failure
end

---@param failure any
---@return integer status
---@return string message
function refusals.describe(failure)
  if not errors.is(failure) then
    return 500, "moonbox failed; its standard error has the cause"
  end
  local status = failure.httpStatus or statusOfReason[failure.reason] or statusOfCode[failure.code]
  return status or failure.message:find "not a regular file$" and 400 or 500,
    failure.hint and failure.message .. "; " .. failure.hint or failure.message
end

---@param failure any
---@return integer status
---@return { code: integer, message: string }
function refusals.asPlain(failure)
  local status, message = refusals.describe(failure)
  return status, { code = status, message = message }
end

---@param failure any
---@return integer status
---@return { code: string, message: string }
function refusals.asConnect(failure)
  local status, message = refusals.describe(failure)
  local known = connectCodes[status] or { "internal" }
  return known[2] or status, { code = known[1], message = message }
end

return refusals
