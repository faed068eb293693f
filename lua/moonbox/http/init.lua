---HTTP requests from the host, for scripts and plugins. No sandbox's network policy applies.
local errors = require "moonbox.errors"
local requests = require "moonbox.http.request"
local schema = require "moonbox.schema"
local text = require "moonbox.core.text"
local tasks = require "moonbox.tasks"

---@class moonbox.http
local http = { escape = require("moonbox.network.url").encode }

local MOST_BODY_BYTES = 64 << 20
local MOST_REDIRECTS = 10

---A function, or a stream's `read`, gives the next bytes, and nil at the end.
---@alias moonbox.http.Body string|(fun(): string?)|{ read: function }

---@class moonbox.http.Options
---@field url string
---@field query? table<string, string|number|boolean> Encoded and added to the URL.
---@field method? string Default GET, or POST with a body.
---@field headers? table<string, string|integer>
---@field body? moonbox.http.Body
---@field timeoutMs? integer For all of `request`, or until `open` returns.
---@field idleTimeoutMs? integer The longest silence of the server (300000, or a longer timeoutMs); 0 for no limit.
---@field maxRedirects? integer Default 10. With 0 a redirect is the response.
---@field maxBodyBytes? integer For a body that is read whole (64 MiB).
---@field unixSocket? string Connects here, whatever host the URL names.
---@field caFile? string The roots to trust, in the place of the system's.
---@field certFile? string A client certificate, in PEM form.
---@field keyFile? string Its key.
---@field ca? string As `caFile`, but the text. So are `cert` and `key`.
---@field cert? string
---@field key? string
---@field insecure? boolean Takes any certificate from the server.
---@field connectTo? string HOST:PORT. Connects here, and checks the certificate against the URL's host.
---@field proxy? string|false Default: the environment's, except for loopback.

local rules = schema.requiring({
  url = "string",
  query = schema.map "string|number|boolean",
  method = "string",
  headers = "any", -- checked later, in words that do not quote it
  body = "string|function|table|userdata",
  timeoutMs = schema.positive,
  idleTimeoutMs = schema.integer(0),
  maxRedirects = schema.integer(0),
  maxBodyBytes = schema.positive,
  unixSocket = schema.text,
  caFile = schema.text,
  certFile = schema.text,
  keyFile = schema.text,
  ca = "string",
  cert = "string",
  key = "string",
  insecure = "boolean",
  connectTo = schema.text,
  proxy = function(value)
    return value ~= false and type(value) ~= "string" and "a URL or false" or nil
  end,
}, { "url" })

---@class moonbox.http.Head
---@field status integer
---@field headers table<string, string> By names in lower case. Repeats are joined with ", ", or a line break for set-cookie.
---@field url string Where the redirects ended.

---@class moonbox.http.Result: moonbox.http.Head
---@field body string

---A response whose body is still to be read. The server is held back while nobody reads.
---@class moonbox.http.Response: moonbox.http.Head
---@field package transfer moonbox.http.Transfer
---@field package subject string
---@field package limit integer
---@field package upload? moonbox.Task
---@field package bodyFailure? any
local Response = {}
Response.__index = Response

---Gives on the results of a pcall on the transfer, and says in a failure what it was about.
---@param response moonbox.http.Response
---@param ok boolean
---@return any ...
local function settle(response, ok, ...)
  if ok then
    return ...
  end
  local failure = ...
  if response.bodyFailure then
    failure = response.bodyFailure
  elseif errors.is(failure) and failure.code ~= "cancelled" and not failure.message:find "^timed out" then
    failure.message = response.subject .. ": " .. failure.message
  end
  error(failure, 0)
end

---@param most? integer
---@return string? # The next bytes, or nil at the end. A body that is cut short raises.
function Response:read(most)
  return settle(self, pcall(self.transfer.read, self.transfer, most))
end

---@return fun(): string?
function Response:chunks()
  return function()
    return self:read()
  end
end

---The rest of the body, up to `maxBodyBytes`.
---@return string
function Response:readAll()
  local chunks, size = {}, 0
  for chunk in self:chunks() do
    chunks[#chunks + 1], size = chunk, size + #chunk
    if size > self.limit then
      errors.raise(
        "io_failed",
        ("%s: the response is over the limit of %d bytes"):format(self.subject, self.limit),
        "raise maxBodyBytes, or read it in pieces with moonbox.http.open"
      )
    end
  end
  return text.join(chunks)
end

---Abandons what is unread or unsent.
function Response:close()
  if self.upload then
    self.upload:cancel()
  end
  self.transfer:close()
end

Response.__close = Response.close

---@param transfer moonbox.http.Transfer
---@param request moonbox.http.Request
local function sendBody(transfer, request)
  local body, size, last = request.body, 0, ""
  local promised = tonumber(request.headers["content-length"])
  local function nextChunk()
    local stream = body --[[@as table]]
    return stream:read()
  end
  for chunk in type(body) == "function" and body or nextChunk do
    if type(chunk) ~= "string" then
      errors.raise("invalid_options", "moonbox.http: the body gave a " .. type(chunk) .. ", not a string")
    end
    size = size + #chunk
    if promised and size > promised then
      break
    elseif size == promised then
      last = last .. chunk -- it would complete the request, so it waits for the body's end
    elseif not transfer:write(chunk) then
      return -- the server has answered without the rest
    end
  end
  if promised and size ~= promised then
    errors.raise("invalid_options", "moonbox.http: the body's size is not the one that content-length gives")
  end
  transfer:write(last)
  transfer:finish()
end

---@param list string[]
---@return table<string, string>
local function byName(list)
  local headers = {}
  for index = 1, #list, 2 do
    local name, value = list[index]:lower(), list[index + 1]:gsub("%s$", "")
    headers[name] = headers[name] and headers[name] .. (name == "set-cookie" and "\n" or ", ") .. value
      or value
  end
  return headers
end

---@param request moonbox.http.Request
---@param options moonbox.http.Options
---@return string
local function subjectOf(request, options)
  return request.method .. " " .. (options.unixSocket or requests.origin(request.url))
end

---@param request moonbox.http.Request
---@param options moonbox.http.Options
---@return moonbox.http.Response
local function exchange(request, options)
  local transfer = requests.start(request, options)
  local response = setmetatable({
    transfer = transfer,
    url = request.url.withoutUser,
    subject = subjectOf(request, options),
    limit = options.maxBodyBytes or MOST_BODY_BYTES,
  }, Response)
  if request.body and type(request.body) ~= "string" then
    response.upload = tasks.spawn(function()
      local ok, failure = tasks.try(sendBody, transfer, request)
      if not ok and not errors.is(failure, "cancelled") then
        response.bodyFailure = failure
      end
      if not ok then
        transfer:close() -- so that the server does not take a part for the whole
      end
    end)
  end
  local ok, status, list = pcall(transfer.response, transfer)
  if not ok then
    response:close()
    settle(response, false, status)
  end
  response.status, response.headers = status, byName(list)
  return response
end

---@param request moonbox.http.Request
---@param options moonbox.http.Options
---@return moonbox.http.Response
local function follow(request, options)
  local most = options.maxRedirects or MOST_REDIRECTS
  for _ = 0, most do
    local response = exchange(request, options)
    local following = most > 0 and requests.redirected(request, response, options)
    if not following then
      return response
    end
    response:close()
    request = following
  end
  error(errors.new("unavailable", ("%s: more than %d redirects"):format(subjectOf(request, options), most)))
end

---@param options moonbox.http.Options
---@param name string
---@param conclude fun(response: moonbox.http.Response): any
---@return any
local function send(options, name, conclude)
  if type(options) ~= "table" then
    errors.raise("invalid_options", name .. " takes a table, as in { url = ... }")
  end
  local request = requests.new(schema.options(options, rules, name))
  return tasks.within(options.timeoutMs, "waiting for " .. subjectOf(request, options), function()
    return conclude(follow(request, options))
  end)
end

---Sends a request and returns once the response's head is there. Close the response.
---@param options moonbox.http.Options
---@return moonbox.http.Response
function http.open(options)
  return send(options, "moonbox.http.open", function(response)
    return response
  end)
end

---Sends a request and reads the whole response. A status such as 404 is a result, not a failure.
---@param options moonbox.http.Options
---@return moonbox.http.Result
function http.request(options)
  return send(options, "moonbox.http.request", function(opened)
    local response <close> = opened
    return {
      status = response.status,
      headers = response.headers,
      url = response.url,
      body = response:readAll(),
    }
  end)
end

return http
