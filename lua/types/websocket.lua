---@meta moonbox.extension.websocket

---@class moonbox.WebSocketFramer
local Framer = {}

---@param bytes string From the server.
---@return boolean open False once the server has said that it closes.
---@return boolean owesAnswer
function Framer:feed(bytes) end

---The next whole message that is not empty.
---@return string?
function Framer:next() end

---What is to go to the server: the answers to its pings, and this message.
---@param message? string
---@return string
function Framer:output(message) end

function Framer:close() end

local websocket = {}

---@return moonbox.WebSocketFramer
function websocket.framer() end

---The bytes of the Sec-WebSocket-Accept that answers this key.
---@param key string
---@return string
function websocket.proof(key) end

return websocket
