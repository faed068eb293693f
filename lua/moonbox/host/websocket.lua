---A WebSocket client, over the connections of `moonbox.http`.
local base64 = require "moonbox.extension.base64"
local errors = require "moonbox.errors"
local extension = require "moonbox.extension.websocket"
local requests = require "moonbox.host.http_request"
local system = require "moonbox.core.system"
local tasks = require "moonbox.tasks"

local websocket = {}

local LARGEST_REFUSAL = 256 << 10

---@class moonbox.WebSocket
---@field protocol? string The one that the server chose.
---@field package transfer moonbox.http.Transfer
---@field package framer moonbox.WebSocketFramer
---@field package writing moonbox.Mutex
---@field package isOpen boolean
local WebSocket = {}
WebSocket.__index = WebSocket

---A frame that was cut short would spoil all later ones, so a failure closes the socket.
---@param message? string
---@param isPing? boolean
function WebSocket:send(message, isPing)
  local _ <close> = self.writing:hold()
  local ok, failure = pcall(self.transfer.send, self.transfer, self.framer:output(message, isPing))
  if not ok then
    self:close()
    error(failure, 0)
  end
end

---The next message, or nil at the end.
---@return string?
function WebSocket:receive()
  local message = self.framer:next()
  while not message and self.isOpen do
    local bytes = self.transfer:receive()
    self.isOpen = bytes ~= nil and self.framer:feed(bytes)
    message = self.framer:next()
    if not message and self.isOpen then -- perhaps a ping; reading must not wait for the writers
      tasks.spawn(function()
        self:send()
      end)
    end
  end
  return message
end

function WebSocket:close()
  self.transfer:close()
  self.framer:close()
end

WebSocket.__close = WebSocket.close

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
  local lines = { ("GET %s HTTP/1.1\r\nhost: %s\r\n"):format(target, authority) }
  for name, value in pairs(request.headers) do
    lines[#lines + 1] = ("%s: %s\r\n"):format(name, value)
  end
  transfer:send(table.concat(lines) .. "\r\n")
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

---Where the server refuses, gives its response instead.
---@param options moonbox.http.Options With an http or https URL.
---@param protocols? string[] In order of preference.
---@return moonbox.WebSocket?
---@return moonbox.http.Result? refusal
function websocket.open(options, protocols)
  local request, key = requests.new(options), base64.encode(system.randomHex(16))
  local headers = request.headers
  headers.connection, headers.upgrade = "Upgrade", "websocket"
  headers["sec-websocket-version"], headers["sec-websocket-key"] = "13", key
  headers["sec-websocket-protocol"] = protocols and table.concat(protocols, ", ")
  headers["user-agent"] = headers["user-agent"] or "moonbox/" .. system.version

  local transfer, socket = requests.start(request, options, true), nil
  local _ <close> = tasks.defer(function(failure)
    if errors.is(failure) and failure.code ~= "cancelled" and not failure.message:find "^timed out" then
      failure.message = ("GET %s: %s"):format(requests.origin(request.url), failure.message)
    end
    return socket or transfer:close()
  end)
  local response = shakeHands(transfer, request)
  if response.status ~= 101 then
    completeRefusal(transfer, response)
    return nil, response
  elseif response.headers["sec-websocket-accept"] ~= base64.encode(extension.proof(key)) then
    errors.raise("unavailable", "the server does not speak WebSocket")
  end
  local framer = extension.framer()
  socket = setmetatable({
    protocol = response.headers["sec-websocket-protocol"],
    transfer = transfer,
    framer = framer,
    writing = tasks.mutex(),
    isOpen = framer:feed(response.body),
  }, WebSocket)
  return socket
end

return websocket
