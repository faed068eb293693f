---A client for a service's HTTP API: JSON, retries, paging, polling, and failures in moonbox's form.
local core = require "moonbox.core.task"
local errors = require "moonbox.errors"
local failures = require "moonbox.api.failures"
local http = require "moonbox.http"
local json = require "moonbox.core.json"
local retry = require "moonbox.api.retry"
local streams = require "moonbox.api.streams"
local system = require "moonbox.core.system"
local tables = require "moonbox.tables"

---@class moonbox.api
local api = {
  lines = streams.lines,
  events = streams.events,
  envelopes = streams.envelopes,
}

local MOST_FAILURE_BYTES = 64 << 10
local MOST_PAGES = 10000

local readsOrReplaces = { GET = true, HEAD = true, PUT = true, DELETE = true }

---@class moonbox.api.Service
---@field name string What messages call it.
---@field url string What each path is added to.
---@field headers? table<string, string?>|fun(refused: boolean): table<string, string> After a 401 a function is asked once more, with true.
---@field loginHint? string Goes with a 401 or 403.
---@field transport? table|fun(): table More options of moonbox.http, such as `caFile`.
---@field explain? fun(failure: moonbox.api.Failure, response: moonbox.http.Head) May correct a failure.

---@class moonbox.api.Request
---@field path string
---@field method? string Default GET, or POST with a body.
---@field query? table<string, string|number|boolean>
---@field headers? table<string, string?>
---@field json? any
---@field form? { name: string, filename?: string, bytes: string }[] Sent as multipart/form-data.
---@field body? string
---@field action? string Starts the message of a failure, as in "cannot list the sandboxes".
---@field secrets? string[] Values in the body that no message may show.
---@field tolerate? integer[] Statuses that give nil and the failure, and raise nothing.
---@field repeatable? boolean Doing it twice does no harm. Default: true except for POST and PATCH.
---@field patienceMs? integer Tries for this long, and not five times.
---@field timeoutMs? integer For one attempt.
---@field idleTimeoutMs? integer

---@class moonbox.api.Client: moonbox.api.Service
---@field wasReached? boolean
local Client = {}
Client.__index = Client

---@param service moonbox.api.Service
---@return moonbox.api.Client
function api.client(service)
  local client = setmetatable(tables.copy(service, { url = (service.url:gsub("/+$", "")) }), Client)
  return client --[[@as moonbox.api.Client]]
end

---@param text string
---@return string
local function formWord(text)
  return (text:gsub('["\r\n]', http.escape))
end

---@param request moonbox.api.Request
---@return string? body
---@return string? contentType
local function encode(request)
  if request.json ~= nil then
    return json.encode(request.json), "application/json"
  elseif not request.form then
    return request.body, request.body and "application/octet-stream"
  end
  local boundary, pieces = system.randomHex(32), {}
  for _, part in ipairs(request.form) do
    pieces[#pieces + 1] = ('--%s\r\nContent-Disposition: form-data; name="%s"%s\r\n\r\n'):format(
      boundary,
      formWord(part.name),
      part.filename and ('; filename="%s"'):format(formWord(part.filename)) or ""
    )
    tables.append(pieces, { part.bytes, "\r\n" })
  end
  pieces[#pieces + 1] = "--" .. boundary .. "--\r\n"
  return table.concat(pieces), "multipart/form-data; boundary=" .. boundary
end

---As much as there is of it, since a gateway's failure may be cut short too.
---@param response moonbox.http.Response
---@return string
local function failureBody(response)
  local _ <close>, body = response, ""
  while #body < MOST_FAILURE_BYTES do
    local ok, chunk = pcall(response.read, response, MOST_FAILURE_BYTES)
    if not ok and not errors.is(chunk, "unavailable") then
      error(chunk, 0)
    elseif not (ok and chunk) then
      break
    end
    body = body .. chunk
  end
  return body
end

---@param client moonbox.api.Client
---@param request moonbox.api.Request Complete, with its body encoded.
---@param conclude fun(response: moonbox.http.Response): any
---@return moonbox.api.Failure? failure
---@return any result
---@return moonbox.http.Response? response
local function attempt(client, request, conclude)
  local transport = client.transport or {}
  local ok, response = pcall(
    http.open,
    tables.copy(type(transport) == "function" and transport() or transport --[[@as table]], {
      url = client.url .. request.path,
      method = request.method,
      query = request.query,
      headers = request.headers,
      body = request.body,
      timeoutMs = request.timeoutMs,
      idleTimeoutMs = request.idleTimeoutMs,
    })
  )
  if not ok then
    return failures.ofTransport(client, request, response)
  elseif response.status >= 300 then
    return failures.ofAnswer(client, request, response, failureBody(response))
  end
  local whole, result = pcall(conclude, response)
  return not whole and failures.ofTransport(client, request, result) or nil, result, response
end

---@param given moonbox.api.Request
---@return moonbox.api.Request
local function complete(given)
  local body, contentType = encode(given)
  local request = tables.copy(given, { body = body })
  request.method = given.method or request.body and "POST" or "GET"
  request.headers = { ["content-type"] = contentType }
  for name, value in pairs(given.headers or {}) do
    request.headers[name:lower()] = value
  end
  if given.repeatable == nil then
    request.repeatable = readsOrReplaces[request.method]
  end
  return request
end

---@param client moonbox.api.Client
---@param given moonbox.api.Request
---@param conclude fun(response: moonbox.http.Response): any
---@return any result
---@return any responseOrFailure
local function send(client, given, conclude)
  local request, began, common = complete(given), core.now(), client.headers or {}
  local own, renewed, refused, touched = request.headers, false, false, false
  for count = 1, math.maxinteger do
    request.headers =
      tables.copy(type(common) == "function" and common(refused) or common --[[@as table]], own)
    local failure, result, response = attempt(client, request, conclude)
    local didNotConnect = failure and errors.is(failure) and failure.untouched and not failure.status
    client.wasReached = client.wasReached or not didNotConnect
    if not failure then
      return result, response
    elseif not errors.is(failure) then
      error(failure, 0)
    end
    touched = touched or not failure.untouched
    failure.untouched, failure.unreached = not touched, not client.wasReached
    if not failure.transient and tables.contains(request.tolerate or {}, failure.status) then
      return nil, failure
    end
    refused = failure.status == 401 and type(common) == "function" and not renewed
    renewed = renewed or refused
    core.sleep(refused and 0 or retry.pause(failure, request, count, began) or error(failure))
  end
  error "unreachable"
end

---For messages: its URL, less any user and password.
---@return string
function Client:address()
  return (self.url:gsub("//[^/]*@", "//"))
end

---Gives the response once its head is there. Close it.
---@param request moonbox.api.Request
---@return moonbox.http.Response? # Nil for a tolerated status.
function Client:open(request)
  return (send(self, request, function(response)
    return response
  end))
end

---Gives what `read` makes of the response. Where that raises `unavailable`, the attempt has failed as
---with a broken connection.
---@param request moonbox.api.Request
---@param read fun(response: moonbox.http.Response): any
---@return any result Nil for a tolerated status.
---@return any responseOrFailure
function Client:consume(request, read)
  return send(self, request, function(opened)
    local response <close> = opened
    return read(response)
  end)
end

---@param response moonbox.http.Response
---@return string
local function readWhole(response)
  return response:readAll()
end

---@param request moonbox.api.Request
---@return string? body Nil for a tolerated status.
---@return any responseOrFailure
function Client:bytes(request)
  return self:consume(request, readWhole)
end

---Gives the answer's JSON, which is `{}` where the body is empty.
---@param request moonbox.api.Request
---@return any data Nil for a tolerated status.
---@return any responseOrFailure
function Client:call(request)
  return self:consume(request, function(response)
    local body = readWhole(response)
    local ok, data = pcall(json.decode, body == "" and "{}" or body)
    if not ok or type(data) ~= "table" then
      errors.raise("unavailable", ("the answer of %s is not a JSON object or list"):format(self.name))
    end
    return data
  end)
end

---The items of every page.
---@param request moonbox.api.Request
---@param parameter string The key of the query that takes a cursor.
---@param split fun(data: any, response: moonbox.http.Head): any[]?, string? Gives a page's items, and the next cursor.
---@return any[]
function Client:list(request, parameter, split)
  local all, seen, cursor = {}, {}, nil
  for _ = 1, MOST_PAGES do
    local query = tables.copy(request.query or {}, { [parameter] = cursor })
    local items
    items, cursor = split(self:call(tables.copy(request, { query = query })))
    tables.append(all, items or {})
    if not cursor or cursor == "" then
      return all
    elseif seen[cursor] then
      break
    end
    seen[cursor] = true
  end
  error(errors.new("unavailable", ("the pages of a list from %s do not end"):format(self.name)))
end

---Calls `probe` until it gives a true value, at a pace that suits a remote service.
---@generic T
---@param timeoutMs integer
---@param what string Completes "timed out after N ms ...".
---@param probe fun(): T?
---@return T
function api.poll(timeoutMs, what, probe)
  return require("moonbox.tasks").within(timeoutMs, what, function()
    for count = 1, math.maxinteger do
      local result = probe()
      if result then
        return result
      end
      core.sleep(retry.backOff(math.min(count, 5)))
    end
  end)
end

return api
