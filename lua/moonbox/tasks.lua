---Tasks that run side by side, on the scheduler in C.
local core = require "moonbox.core.task"
local errors = require "moonbox.errors"

local tasks = {}

---Leaving the scope of a `<close>` task cancels it and waits for it.
---@class moonbox.Task
---@field done boolean
---@field failure? any
---@field package results table
---@field package handle moonbox.core.Task
---@field package finished moonbox.core.Event
local Task = {}
Task.__index = Task

local tracing = os.getenv "MOONBOX_DEBUG" == "1"

---Lua cuts a long file name short in its messages.
---@param message string
---@return string
local function withWholeFileName(message)
  for level = 2, 200 do
    local frame = debug.getinfo(level, "S")
    if frame and message:sub(1, #frame.short_src + 1) == frame.short_src .. ":" then
      return frame.source:sub(2) .. message:sub(#frame.short_src + 1)
    end
  end
  return message
end

---Notes where a failure passed through the user's code, while the stack is still there.
---@param failure any
---@return any
local function locate(failure)
  if errors.is(failure, "cancelled") then
    return failure -- every command's timer ends so
  elseif tracing then
    io.stderr:write(debug.traceback(tostring(failure), 2), "\n")
  end
  if errors.is(failure) and failure.where == nil then
    local caller = errors.caller()
    failure.where = caller and caller.file .. ":" .. caller.line
  elseif type(failure) == "string" and failure:find "^%.%.%." then
    return withWholeFileName(failure)
  end
  return failure == nil and "an error with no message" or failure
end

---Calls `body` as pcall does.
---@param body function
---@return boolean ok
---@return any ...
function tasks.try(body, ...)
  return xpcall(body, locate, ...)
end

---@param body fun(): any
---@param finished? moonbox.core.Event Woken when the task is done.
---@return moonbox.Task
function tasks.spawn(body, finished)
  local task = setmetatable({ done = false, finished = finished or core.event() }, Task)
  task.handle = core.spawn(function()
    task.results = table.pack(tasks.try(body))
    if not task.results[1] then
      task.failure = task.results[2]
    end
    task.done = true
    task.finished:wake()
  end)
  return task
end

---Makes the task's current or next wait raise `failure`.
---@param failure? any
function Task:cancel(failure)
  if not self.done then
    self.handle:cancel(failure or errors.new("cancelled", "the task was cancelled"))
  end
end

---Waits for the task, and returns its results or raises its failure.
---@return any ...
function Task:join()
  while not self.done do
    self.finished:wait()
  end
  if not self.results[1] then
    error(self.failure, 0)
  end
  return table.unpack(self.results, 2, self.results.n)
end

function Task:__close()
  if not self.done then
    self:cancel()
    tasks.shielded(pcall, self.join, self)
  end
end

local unshield = setmetatable({}, {
  __close = function()
    core.shield(-1)
  end,
})

---Calls `body` so that a cancellation waits until it is over.
---@param body function
---@return any ...
function tasks.shielded(body, ...)
  core.shield(1)
  local _ <close> = unshield
  return body(...)
end

local Deferred = {
  __close = function(deferred, failure)
    tasks.shielded(deferred[1], failure)
  end,
}

---For a `<close>` variable: calls `cleanup`, shielded, with the failure if there is one.
---@param cleanup fun(failure: any)
---@return table
function tasks.defer(cleanup)
  return setmetatable({ cleanup }, Deferred)
end

---Calls `body`, and cancels it with a timeout after `ms`.
---@param ms number?
---@param what string Completes "timed out after N ms ...".
---@param body fun(): ...: any
---@return any ...
function tasks.within(ms, what, body)
  if not ms then
    return body()
  end
  local task <close> = tasks.spawn(body)
  if not task.finished:wait(ms) then
    task:cancel(errors.new("timeout", ("timed out after %.0f ms %s"):format(ms, what)))
  end
  return task:join()
end

---Calls `probe` until it gives a true value, more slowly as time passes.
---@generic T
---@param probe fun(): T?
---@return T
function tasks.poll(probe)
  local pause = 1
  while true do
    local result = probe()
    if result then
      return result
    end
    core.sleep(pause)
    pause = math.min(pause * 1.5, 25)
  end
end

---Runs the functions side by side and returns the list of their first results. The first failure
---cancels the rest, and is raised once they have ended.
---@param functions (fun(): any)[]
---@return any[]
function tasks.all(functions)
  local schema = require "moonbox.schema"
  schema.check(functions, schema.list "function", { subject = "what moonbox.all is given" })
  local started, results, left, failure = {}, {}, #functions, nil
  local settled = core.event()
  local _ <close> = tasks.defer(function()
    for _, task in ipairs(started) do
      task:cancel()
    end
    for _, task in ipairs(started) do
      task:join()
    end
  end)
  for index, body in ipairs(functions) do
    started[index] = tasks.spawn(function()
      local ok, result = tasks.try(body)
      if ok then
        results[index] = result
      else
        failure = failure or { result }
      end
      left = left - 1
      settled:wake()
    end)
  end
  while left > 0 and not failure do
    settled:wait()
  end
  if failure then
    error(failure[1], 0)
  end
  return results
end

---Calls `visit` on each item in order, up to `atOnce` at a time. It may add items. Each item that
---is taken becomes false in the list, so that it can be freed.
---@generic T
---@param items T[]
---@param atOnce integer
---@param visit fun(item: T, index: integer)
function tasks.each(items, atOnce, visit)
  local taken = 0
  local function work()
    while taken < #items do
      taken = taken + 1
      local item = items[taken]
      rawset(items, taken, false)
      visit(item, taken)
    end
  end
  while taken < #items do
    local workers = {}
    for index = 1, math.min(#items - taken, atOnce) do
      workers[index] = work
    end
    tasks.all(workers)
  end
end

---Lets one task at a time through: `local _ <close> = mutex:hold()`.
---@class moonbox.Mutex
---@field private held boolean
---@field private released moonbox.core.Event
local Mutex = {}
Mutex.__index = Mutex

---@return moonbox.Mutex
function tasks.mutex()
  return setmetatable({ held = false, released = core.event() }, Mutex)
end

---@return moonbox.Mutex
function Mutex:hold()
  while self.held do
    self.released:wait()
  end
  self.held = true
  return self
end

function Mutex:__close()
  self.held = false
  self.released:wake()
end

local plainResume = coroutine.resume

---@param thread thread
---@param ok boolean
---@return boolean, any ...
local function passWaitsOn(thread, ok, ...)
  if ok and ... == core.waitTag then
    coroutine.yield(core.waitTag)
    return passWaitsOn(thread, plainResume(thread))
  end
  return ok, ...
end

---@param ok boolean
local function raiseOrReturn(ok, ...)
  if not ok then
    error((...), 0)
  end
  return ...
end

-- A wait inside the user's own coroutine must reach the scheduler, not whoever resumed it.
rawset(coroutine, "resume", function(thread, ...)
  return passWaitsOn(thread, plainResume(thread, ...))
end)
rawset(coroutine, "wrap", function(body)
  -- `<close>` variables can wait while pcall unwinds, but not once their coroutine is dead.
  local thread = coroutine.create(function(...)
    return raiseOrReturn(pcall(body, ...))
  end)
  return function(...)
    return raiseOrReturn(coroutine.resume(thread, ...))
  end
end)

return tasks
