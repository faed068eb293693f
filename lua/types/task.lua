---@meta moonbox.core.task

---@class moonbox.core.Task
local Task = {}

---Makes the task's current or next wait raise `failure`.
---@param failure any
function Task:cancel(failure) end

---@return boolean
function Task:isDone() end

---@class moonbox.core.Event
local Event = {}

---@param ms? number
---@return boolean woken False after a timeout.
function Event:wait(ms) end

---Wakes the tasks that wait now. It is not remembered.
function Event:wake() end

local task = {}

---What a waiting task yields.
---@type lightuserdata
task.waitTag = nil

---@param body fun(): any It must catch its own errors.
---@return moonbox.core.Task
function task.spawn(body) end

---@return moonbox.core.Task
function task.current() end

---@return moonbox.core.Event
function task.event() end

---@param ms number
function task.sleep(ms) end

---While the sum of a task's changes is positive, its cancellation waits.
---@param change integer
function task.shield(change) end

---@return number # Monotonic milliseconds.
function task.now() end

return task
