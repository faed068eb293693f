---@meta moonbox.extension.server

---@class moonbox.extension.server
local server = {}

---@class moonbox.server.Listener
local Listener = {}

---Its methods raise `cancelled` once the client has gone.
---@class moonbox.server.Exchange
local Exchange = {}

---@class moonbox.server.Request
---@field exchange moonbox.server.Exchange
---@field method string
---@field path string
---@field headers table<string, string> By lower-case name.
---@field query table<string, string>
---@field surplus boolean Its connection is past the limit.

---@param host string
---@param port string "0" picks a free one.
---@param mostConnections integer
---@param idleSeconds integer
---@return moonbox.server.Listener
function server.listen(host, port, mostConnections, idleSeconds) end

---@param bytes string
---@return string # With no padding.
function server.sha256Base64(bytes) end

---@param secret string
---@param given? string
---@return boolean
function server.isSameSecret(secret, given) end

---Waits for the head of a request. Nil once the listener is closed.
---@return moonbox.server.Request?
function Listener:accept() end

---@return integer
function Listener:port() end

---@return integer connections
---@return integer requests Those whose response has not been sent to its end.
function Listener:load() end

---Closes the port. Open connections go on.
function Listener:refuseConnections() end

function Listener:close() end

---Has `read` inflate the body, or split it into the parts that are named "file".
---@param kind "gzip"|"form"
function Exchange:expect(kind) end

---The next piece of the body, or nil at its end.
---@return string? bytes
---@return boolean? isName A file of a form starts, and the bytes are its name.
function Exchange:read() end

---@param status integer
---@param headers table<string, string?>
---@param body? string
function Exchange:respond(status, headers, body) end

---Starts a response whose body is written piece by piece.
---@param status integer
---@param headers table<string, string?>
---@param size? integer
function Exchange:begin(status, headers, size) end

---Never waits; see `drain`.
---@param bytes string
function Exchange:write(bytes) end

---Writes one message of a Connect stream: `head`, then `bytes` in base64, then `tail`.
---@param flags integer
---@param head string
---@param bytes? string
---@param tail? string
function Exchange:writeEnvelope(flags, head, bytes, tail) end

---Waits while much of what was written is unsent.
function Exchange:drain() end

function Exchange:finish() end

---Waits until the client has gone, or the exchange is over.
function Exchange:awaitHangUp() end

---@return integer? # Nil until there is a response.
function Exchange:status() end

---Cuts the connection unless the response is finished.
function Exchange:close() end

return server
