---@meta moonbox.core.socket

local socket = {}

---@param folder string
---@param name string
---@return moonbox.core.Stream
function socket.listen(folder, name) end

---@param folder string
---@param name string
---@return moonbox.core.Stream? # Nil where nobody listens.
function socket.connect(folder, name) end

---@param listener moonbox.core.Stream
---@return moonbox.core.Stream
function socket.accept(listener) end

---Whether the other end is gone. Never waits.
---@param connection moonbox.core.Stream
---@return boolean
function socket.hasHungUp(connection) end

return socket
