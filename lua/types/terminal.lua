---@meta moonbox.core.terminal

local terminal = {}

---@param fd integer
---@return boolean
function terminal.isTerminal(fd) end

---@return integer? cols
---@return integer? rows
function terminal.size() end

---@param raw boolean
function terminal.setRaw(raw) end

return terminal
