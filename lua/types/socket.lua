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

return socket
