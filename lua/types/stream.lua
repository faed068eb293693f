---@meta moonbox.core.stream

---@class moonbox.core.Stream
local Stream = {}

---@param most? integer
---@return string? # Nil at the end.
function Stream:read(most) end

---@param bytes string
function Stream:write(bytes) end

---@return fun(stream: moonbox.core.Stream): string
---@return moonbox.core.Stream
function Stream:chunks() end

---Ends a pipe for its reader after the bytes that it holds now.
function Stream:truncate() end

function Stream:sync() end

function Stream:close() end

local stream = {}

---@param fd integer 0, 1 or 2.
---@return moonbox.core.Stream
function stream.standard(fd) end

---Whether stdin is /dev/null.
---@return boolean
function stream.inputIsNull() end

---Whether stdout and stderr lead to the same file, pipe or terminal.
---@return boolean
function stream.outputsAreOne() end

---@return moonbox.core.Stream reader
---@return moonbox.core.Stream writer
function stream.pipe() end

---@return moonbox.core.Stream
---@return moonbox.core.Stream
function stream.socketPair() end

return stream
