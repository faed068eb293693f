---@meta moonbox.extension.http

---@class moonbox.http.Url
---@field text string
---@field withoutUser string
---@field scheme string
---@field host string
---@field port string

---@class moonbox.http.Transfer
local Transfer = {}

---Waits for the response's head.
---@return integer status
---@return string[] headers Names and values in turn.
function Transfer:response() end

---@param most? integer
---@return string?
function Transfer:read(most) end

---@param bytes string
---@return boolean open False once the transfer has ended.
function Transfer:write(bytes) end

---Ends a streamed request body.
function Transfer:finish() end

---For a tunnel: the next bytes, or nil at the end.
---@return string?
function Transfer:receive() end

---For a tunnel.
---@param bytes string
function Transfer:send(bytes) end

function Transfer:close() end

local http = {}

---@param request table `headers` are lines in libcurl's form. `streamedBytes` is -1 where unknown.
---@return moonbox.http.Transfer
function http.start(request) end

---@param text string
---@param base? string
---@return moonbox.http.Url?
---@return string? problem
function http.parseUrl(text, base) end

return http
