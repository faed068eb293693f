---@meta moonbox.core.child

---@class moonbox.core.Child
local Child = {}

---@return { exitCode?: integer, signal?: integer } # Empty for another parent's child.
function Child:wait() end

---@param signal integer
---@param group? boolean
function Child:signal(signal, group) end

---Sends SIGKILL, and waits for the end.
function Child:kill() end

---@return integer
function Child:pid() end

local child = {}

---`streams` become descriptors 0, 1, 2 and so on; false is /dev/null.
---@param options { argv: string[], cwd?: string, env?: string[], streams: (moonbox.core.Stream|false)[] }
---@return moonbox.core.Child
function child.spawn(options) end

---The process that holds a record lock on `path`.
---@param path string
---@return moonbox.core.Child?
function child.holderOf(path) end

---@param path string
---@return boolean
---@return integer from The first byte of the held range.
function child.isHeld(path) end

---Signals the processes that carry a sandbox's mark.
---@param mark integer
---@param signal integer
---@return integer count
function child.signalMarked(mark, signal) end

return child
