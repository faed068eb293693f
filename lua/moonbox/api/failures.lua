---Turns what went wrong with a request into a failure that holds no credential.
local errors = require "moonbox.errors"
local json = require "moonbox.core.json"
local retry = require "moonbox.api.retry"
local secret = require "moonbox.network.secret"
local tables = require "moonbox.tables"

local failures = {}

---@class moonbox.api.Failure: moonbox.Error
---@field status? integer Absent where no answer came.
---@field data? any The body of the answer, decoded if it is JSON.
---@field transient? boolean It may pass.
---@field untouched? boolean The service is known not to have acted on the request.
---@field unreached? boolean No request of this client has ever got to the service.
---@field retryAfterMs? number
---@field patienceMs? integer For how long it is worth trying again, where five times would not do.

local LONGEST_QUOTE = 500
local SHORTEST_SECRET = 4

local codes = {
  [400] = "invalid_options",
  [401] = "authentication",
  [403] = "authentication",
  [404] = "not_found",
  [408] = "timeout",
  [409] = "already_exists",
  [413] = "io_failed",
  [422] = "invalid_options",
  [501] = "capability_unsupported",
  [507] = "io_failed",
}

---Services quote requests in their messages.
---@param text string
---@param request moonbox.api.Request With all of its headers.
---@return string
local function redact(text, request)
  local secrets = tables.copy(request.secrets or {})
  for name, value in pairs(request.headers or {}) do
    secrets[#secrets + 1] = secret.isCredentialName(name) and tostring(value) or nil
  end
  for _, value in ipairs(secrets) do
    local bare = value:match "^%a+ (%S+)$" or value -- less a word such as Bearer
    text = #bare >= SHORTEST_SECRET and text:gsub(bare:gsub("%p", "%%%0"), "***") or text
  end
  return text
end

---@param data any
---@return string?
local function wordsIn(data)
  if type(data) ~= "table" then
    return type(data) == "string" and not data:find "^%s*<" and data:match "%S[^\r\n]*" or nil
  end
  return wordsIn(data.message) or wordsIn(data.error) or wordsIn(data.detail)
end

---@param client moonbox.api.Client
---@param request moonbox.api.Request With all of its headers.
---@param response moonbox.http.Head
---@param body string
---@return moonbox.api.Failure
function failures.ofAnswer(client, request, response, body)
  local status = response.status
  local isJson, data = pcall(json.decode, body)
  data = isJson and data or body
  local words = wordsIn(data)
  local quote = words and ": " .. redact(words, request):sub(1, LONGEST_QUOTE):gsub("%c", " ") or ""
  local failure = errors.new(
    codes[status] or "unavailable",
    ("%s%s answered %d%s"):format(request.action and request.action .. ": " or "", client.name, status, quote)
  ) --[[@as moonbox.api.Failure]]
  failure.status, failure.data, failure.transient = status, data, retry.isTransient(status) or nil
  failure.untouched = status < 500 and status ~= 408
  failure.retryAfterMs = retry.parseDelay(response.headers["retry-after"])
  if failure.code == "authentication" then
    failure.hint = client.loginHint
  elseif failure.retryAfterMs then
    failure.hint = ("it asks for a wait of %.0f s"):format(failure.retryAfterMs / 1000)
  end
  if client.explain then
    client.explain(failure, response)
  end
  return failure
end

---@param client moonbox.api.Client
---@param request moonbox.api.Request
---@param failure any What moonbox.http raised.
---@return moonbox.api.Failure
function failures.ofTransport(client, request, failure)
  if errors.is(failure, "unavailable") then
    failure.transient = true
    failure.untouched = (
      failure.message:find ": cannot connect" or failure.message:find ": Could not resolve"
    ) ~= nil
    failure.message = ("%s: %s"):format(request.action or ("no answer from " .. client.name), failure.message)
  end
  return failure
end

return failures
