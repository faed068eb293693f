---@meta moonbox.extension.tunnel

---Many connections over one byte stream to `moonbox-guest --tunnel`. Once that ends, calls fail with
---`not_running`.
---@class moonbox.Tunnel
local Tunnel = {}

---Waits until the other end has spoken.
---@return integer version
function Tunnel:greet() end

---Takes a socket, and joins it to a new connection to the guest.
---@param socket moonbox.core.Stream
function Tunnel:carry(socket) end

---A connection to a port of the container's loopback. Its first byte only confirms it; it is reset
---if nothing listens there.
---@param port integer
---@return moonbox.core.Stream
function Tunnel:connect(port) end

---Has all of the container's traffic come through this tunnel.
---@return moonbox.core.Stream datagrams For a gateway's `receive`.
function Tunnel:divert() end

---The next connection that the container makes, as a gateway's `admit` takes it. Nil at the end.
---@return moonbox.core.Stream?
---@return string destination
function Tunnel:next() end

---Until the tunnel ends.
function Tunnel:wait() end

---@return boolean
function Tunnel:isOpen() end

function Tunnel:close() end

local tunnel = {}

---@type integer
tunnel.version = nil

---@param socket moonbox.core.Stream The tunnel takes it over.
---@return moonbox.Tunnel
function tunnel.new(socket) end

return tunnel
