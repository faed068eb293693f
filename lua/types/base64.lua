---@meta moonbox.extension.base64

local base64 = {}

---@param bytes string
---@return string
function base64.encode(bytes) end

---@param text string
---@return string? # Nil where it is no base64. White space is passed over.
function base64.decode(text) end

return base64
