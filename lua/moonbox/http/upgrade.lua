---An HTTP request after which its connection carries another protocol.
local errors = require "moonbox.errors"
local requests = require "moonbox.http.request"
local system = require "moonbox.core.system"
local tasks = require "moonbox.tasks"

local upgrade = {}

local LARGEST_REFUSAL = 256 << 10

---Reads on until `isEnough` holds for all that has come, or nothing more comes.
---@param transfer moonbox.http.Transfer
---@param text string
---@param isEnough fun(text: string): any
---@return string
local function readUntil(transfer, text, isEnough)
  while #text < LARGEST_REFUSAL and not isEnough(text) do
    local more = transfer:receive()
    if not more then
      break
    end
    text = text .. more
  end
  return text
end

---@param transfer moonbox.http.Transfer
---@param request moonbox.http.Request
---@return moonbox.http.Result # Its body is what has come after the head.
local function shakeHands(transfer, request)
  local authority, target = request.url.withoutUser:match "^%a+://([^/]*)(.*)$"
  local lines = { ("%s %s HTTP/1.1\r\nhost: %s\r\n"):format(request.method, target, authority) }
  for name, value in pairs(request.headers) do
    lines[#lines + 1] = ("%s: %s\r\n"):format(name, value)
  end
  local body = request.body --[[@as string?]]
  lines[#lines + 1] = body and ("content-length: %d\r\n"):format(#body)
  transfer:send(table.concat(lines) .. "\r\n" .. (body or ""))
  local text = readUntil(transfer, "", function(text)
    return text:find "\r\n\r\n"
  end)
  local status, head, rest = text:match "^HTTP/1%.%d (%d%d%d)(.-\r\n)\r\n(.*)$"
  if not status then
    errors.raise("unavailable", "the answer is malformed, or is not HTTP")
  end
  local headers = {}
  for name, value in head:gmatch "\n([^:\r]+):[ \t]*([^\r]*)" do
    headers[name:lower()] = value
  end
  return { status = tonumber(status), headers = headers, body = rest, url = request.url.withoutUser }
end

---@param transfer moonbox.http.Transfer
---@param response moonbox.http.Result
local function completeRefusal(transfer, response)
  local size = tonumber(response.headers["content-length"]) or 0
  response.body = readUntil(transfer, response.body, function(text)
    return #text >= size
  end)
end

---@param request moonbox.http.Request With the headers that ask for the protocol.
---@param options moonbox.http.Options
---@return moonbox.http.Transfer? # Nil where the server refuses.
---@return moonbox.http.Result # After an upgrade, its body is the protocol's first bytes.
function upgrade.open(request, options)
  request.headers["user-agent"] = request.headers["user-agent"] or ("moonbox/" .. system.version)
  local transfer, isUpgraded = requests.start(request, options, true), false
  local _ <close> = tasks.defer(function(failure)
    if errors.is(failure) and failure.code ~= "cancelled" and not failure.message:find "^timed out" then
      failure.message = ("%s %s: %s"):format(request.method, requests.origin(request.url), failure.message)
    end
    if not isUpgraded then
      transfer:close()
    end
  end)
  local response = shakeHands(transfer, request)
  isUpgraded = response.status == 101
  if not isUpgraded then
    completeRefusal(transfer, response)
  end
  return isUpgraded and transfer or nil, response
end

return upgrade
