---What an HTTP request sends, and what a redirect makes of it. No failure here quotes a URL or a
---header's value, since either may hold a credential.
local curl = require "moonbox.extension.http"
local errors = require "moonbox.errors"
local system = require "moonbox.core.system"
local urls = require "moonbox.network.url"

local requests = {}

---@class moonbox.http.Request
---@field url moonbox.http.Url
---@field method string
---@field headers table<string, string> By names in lower case.
---@field body? moonbox.http.Body
---@field hasLeftOrigin? boolean What the options say of that server's TLS and address no longer holds.

local TOKEN = "^[%w!#$%%&'*+.^_`|~-]+$"
local IDLE_TIMEOUT_MS = 300000

local expectsBody = { POST = true, PUT = true, PATCH = true }
local idempotent = { GET = true, HEAD = true, OPTIONS = true, PUT = true, DELETE = true }
local redirects = { [301] = true, [302] = true, [303] = true, [307] = true, [308] = true }

-- Any other header may be a credential, such as x-api-key.
local forAnyOrigin = { accept = true, ["accept-encoding"] = true, range = true, ["user-agent"] = true }

---@param problem string
local function refuse(problem, ...)
  error(errors.new("invalid_options", "moonbox.http: " .. problem:format(...)))
end

---@param url moonbox.http.Url
---@return string
function requests.origin(url)
  return ("%s://%s:%s"):format(url.scheme, url.host:lower(), url.port)
end

---@param url moonbox.http.Url
---@return boolean
local function isWeb(url)
  return url.scheme == "http" or url.scheme == "https"
end

---@param text string
---@return moonbox.http.Url
local function parseUrl(text)
  if text:find "[%c ]" then
    refuse "the url holds a space or a control character; encode its parts with moonbox.http.escape"
  elseif not text:lower():find "^https?://" then
    refuse "the url must start with http:// or https://"
  end
  local url, problem = curl.parseUrl(text)
  return url or error(refuse("the url is not valid: %s", problem))
end

---@param url moonbox.http.Url
---@param query table<string, string|number|boolean>
---@return moonbox.http.Url
local function withQuery(url, query)
  local fields = {}
  for name, value in pairs(query) do
    fields[#fields + 1] = urls.encode(name) .. "=" .. urls.encode(value)
  end
  table.sort(fields)
  return fields[1] and parseUrl(url.text .. (url.text:find "%?" and "&" or "?") .. table.concat(fields, "&"))
    or url
end

---@param given table
---@return table<string, string>
local function checkHeaders(given)
  if type(given) ~= "table" then
    refuse "headers must be a table of values by name"
  end
  local headers = {}
  for name, value in pairs(given) do
    if type(name) ~= "string" or not name:find(TOKEN) then
      refuse "headers must be values by name, and a name holds only letters, digits and marks such as -"
    elseif type(value) ~= "string" and math.type(value) ~= "integer" then
      refuse("the header %s must be a string, not a %s", name, type(value))
    elseif tostring(value):find "[\0-\8\10-\31\127]" then
      refuse("the header %s holds a line break or another control character", name)
    elseif headers[name:lower()] then
      refuse("the header %s is given twice", name:lower())
    end
    headers[name:lower()] = tostring(value)
  end
  return headers
end

---@param request moonbox.http.Request
local function checkFraming(request)
  local length, body = request.headers["content-length"], request.body or ""
  if request.headers["transfer-encoding"] then
    refuse "the header transfer-encoding follows from the body, and cannot be set"
  elseif length and not (length:find "^%d+$" and math.tointeger(tonumber(length))) then
    refuse "the header content-length must be a whole number"
  elseif length and type(body) == "string" and tonumber(length) ~= #body then
    refuse("the header content-length says %s, but the body has %d bytes", length, #body)
  elseif request.body and request.method == "HEAD" then
    refuse "a HEAD request has no body"
  elseif type(body) ~= "string" and type(body) ~= "function" and not body.read then
    refuse "body must be a string, a function or a stream; moonbox.json.encode makes a string of a table"
  end
end

---@param options moonbox.http.Options
---@return moonbox.http.Request
function requests.new(options)
  local request = {
    url = withQuery(parseUrl(options.url), options.query or {}),
    method = (options.method or options.body and "POST" or "GET"):upper(),
    headers = checkHeaders(options.headers or {}),
    body = options.body,
  }
  if not request.method:find(TOKEN) then
    refuse "the method must be one word, such as GET"
  end
  checkFraming(request)
  return request
end

---The request that a response leads to. Nil where it is no redirect, or none that is safe to follow.
---@param request moonbox.http.Request
---@param response moonbox.http.Response
---@param options moonbox.http.Options
---@return moonbox.http.Request?
function requests.redirected(request, response, options)
  local status, location = response.status, response.headers.location
  local url = redirects[status] and location and curl.parseUrl((location:gsub(" ", "%%20")), request.url.text)
  if not url or not isWeb(url) or (request.url.scheme == "https" and url.scheme == "http") then
    return nil
  end
  local sameOrigin = requests.origin(url) == requests.origin(request.url)
  local becomesGet = (status == 303 and request.method ~= "HEAD")
    or (status < 303 and request.method == "POST")
  local body = not becomesGet and request.body or nil
  if (body and type(body) ~= "string") or (not sameOrigin and (body or options.unixSocket)) then
    return nil
  end
  local headers = {}
  for name, value in pairs(request.headers) do
    if (sameOrigin or forAnyOrigin[name]) and not (becomesGet and name:find "^content%-") then
      headers[name] = value
    end
  end
  return {
    url = url,
    method = becomesGet and "GET" or request.method,
    headers = headers,
    body = body,
    hasLeftOrigin = request.hasLeftOrigin or not sameOrigin,
  }
end

---@param headers table<string, string>
---@return string[]
local function headerLines(headers)
  -- To libcurl, "name:" drops a header of its own and "name;" is an empty one.
  local lines = {}
  for name, default in pairs {
    expect = "",
    ["content-type"] = "",
    ["user-agent"] = " moonbox/" .. system.version,
  } do
    lines[#lines + 1] = not headers[name] and name .. ":" .. default or nil
  end
  for name, value in pairs(headers) do
    lines[#lines + 1] = value:find "%S" and name .. ": " .. value or name .. ";"
  end
  table.sort(lines)
  return lines
end

---A proxy's loopback is not the one that is meant.
---@param url moonbox.http.Url
---@param options moonbox.http.Options
---@return string? # Empty for none, and nil for the environment's.
local function proxyFor(url, options)
  local host = url.host:lower()
  local isLoopback = ("." .. host):find "%.localhost%.?$" or urls.isLoopback(host)
  if options.unixSocket or options.proxy == false or (isLoopback and not options.proxy) then
    return ""
  end
  return options.proxy --[[@as string?]]
end

---@param request moonbox.http.Request
---@param options moonbox.http.Options
---@param tunnel? boolean Only connects.
---@return moonbox.http.Transfer
function requests.start(request, options, tunnel)
  local own = request.hasLeftOrigin and {} or options
  local body = request.body or expectsBody[request.method] and "" or nil
  local streamed = body ~= nil and type(body) ~= "string"
  return curl.start {
    url = request.url.text,
    method = request.method,
    headers = headerLines(request.headers),
    body = not streamed and body or nil,
    streamedBytes = streamed and (tonumber(request.headers["content-length"]) or -1) or nil,
    mayRepeat = idempotent[request.method] and not streamed,
    idleTimeoutMs = options.idleTimeoutMs or math.max(IDLE_TIMEOUT_MS, options.timeoutMs or 0),
    proxy = proxyFor(request.url, options),
    unixSocket = options.unixSocket,
    caFile = options.caFile,
    ca = options.ca,
    certFile = own.certFile,
    keyFile = own.keyFile,
    cert = own.cert,
    key = own.key,
    insecure = own.insecure,
    connectTo = own.connectTo and "::" .. own.connectTo,
    tunnel = tunnel,
  }
end

return requests
