---@meta moonbox.extension.base64

local base64 = {}

---@param bytes string
---@return string
function base64.encode(bytes) end

---@param text string
---@return string? # Nil where it is no base64. White space is passed over.
function base64.decode(text) end

---With - and _ in the place of + and /.
---@param bytes string
---@return string
function base64.encodeUrl(bytes) end

---@param text string
---@return string?
function base64.decodeUrl(text) end

return base64
