---@meta moonbox.extension.splitter

---Cuts a byte stream into messages. One that is over its limit raises.
---@class moonbox.Splitter
local Splitter = {}

---@param chunk string
function Splitter:add(chunk) end

---@return string? # The next whole line, less its LF or CRLF.
function Splitter:line() end

---The next whole message of a Connect stream.
---@return string? message
---@return integer flags
function Splitter:envelope() end

---@return integer # How many bytes it holds.
function Splitter:size() end

function Splitter:close() end

local splitter = {}

---@param largest integer The most bytes of one message.
---@return moonbox.Splitter
function splitter.new(largest) end

return splitter
