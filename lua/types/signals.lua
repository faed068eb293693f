---@meta moonbox.core.signals

local signals = {}

---@param signal integer
---@param interrupts? boolean It also breaks into Lua code that does not wait.
function signals.catch(signal, interrupts) end

---@param signal integer
function signals.ignore(signal) end

---Waits for a signal that is caught.
---@return integer
function signals.next() end

---@param name string Such as "TERM".
---@return integer?
function signals.number(name) end

return signals
