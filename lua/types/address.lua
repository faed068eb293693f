---@meta moonbox.core.address
---An address is a string of 16 bytes; IPv4 is in its mapped form.

local address = {}

---The one spelling of a host name. Nil for anything else, addresses included.
---@param text string
---@return string?
function address.name(text) end

---@param text string
---@return string?
function address.parse(text) end

---@param bytes string
---@return string
function address.format(bytes) end

---The addresses of the host's interfaces.
---@return table<string, true>
function address.own() end

return address
