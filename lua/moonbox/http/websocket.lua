---A WebSocket client, over the connections of `moonbox.http`.
local base64 = require "moonbox.extension.base64"
local errors = require "moonbox.errors"
local extension = require "moonbox.extension.websocket"
local requests = require "moonbox.http.request"
local system = require "moonbox.core.system"
local tasks = require "moonbox.tasks"

local websocket = {}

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
function WebSocket:send(message)
  local _ <close> = self.writing:hold()
  local ok, failure = pcall(self.transfer.send, self.transfer, self.framer:output(message))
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
    if not bytes then
      return nil
    end
    local owesAnswer
    self.isOpen, owesAnswer = self.framer:feed(bytes)
    message = self.framer:next()
    if owesAnswer then -- to a ping; reading must not wait for the writers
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

  local transfer, response = require("moonbox.http.upgrade").open(request, options)
  if not transfer then
    return nil, response
  elseif response.headers["sec-websocket-accept"] ~= base64.encode(extension.proof(key)) then
    transfer:close()
    errors.raise("unavailable", "the server does not speak WebSocket")
  end
  local framer = extension.framer()
  local socket = setmetatable({
    protocol = response.headers["sec-websocket-protocol"],
    transfer = transfer,
    framer = framer,
    writing = tasks.mutex(),
    isOpen = (framer:feed(response.body)),
  }, WebSocket)
  return socket
end

return websocket
