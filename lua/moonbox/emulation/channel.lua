---One request, with a task in the place of the guest at its other end.
local core = require "moonbox.core.task"
local errors = require "moonbox.errors"
local tasks = require "moonbox.tasks"

---@class moonbox.emulation.Channel
---@field private registry table<moonbox.emulation.Channel, true>
---@field private answers moonbox.emulation.Queue
---@field private upload moonbox.emulation.Queue
---@field private changed moonbox.core.Event
---@field private task moonbox.Task
---@field package closed boolean
---@field private finished boolean The caller has sent all of its upload.
local Channel = {}
Channel.__index = Channel

local WINDOW = 1 << 20

---@class moonbox.emulation.Queue
---@field first integer
---@field last integer
---@field room integer In bytes. The sender waits while there is none.

---@param queue moonbox.emulation.Queue
---@param frame table
local function push(queue, frame)
  queue.last, queue.room = queue.last + 1, queue.room - frame.size
  queue[queue.last] = frame
end

---@param queue moonbox.emulation.Queue
---@return table?
local function pop(queue)
  local frame = queue[queue.first]
  if frame then
    queue[queue.first], queue.first, queue.room = nil, queue.first + 1, queue.room + frame.size
  end
  return frame
end

---@param registry table<moonbox.emulation.Channel, true> Holds the channel while it is open.
---@param window? integer
---@param answer fun(channel: moonbox.emulation.Channel): table?
---@return moonbox.emulation.Channel
function Channel.new(registry, window, answer)
  local self = setmetatable({
    registry = registry,
    answers = { first = 1, last = 0, room = window or WINDOW },
    upload = { first = 1, last = 0, room = WINDOW },
    changed = core.event(),
    closed = false,
    finished = false,
  }, Channel)
  registry[self] = true
  self.task = tasks.spawn(function()
    return not self.closed and answer(self) or {}
  end, self.changed)
  return self
end

---For the handler: sends a frame, once the caller has room for it.
---@param kind "data"|"item"|"gap"
---@param value string|table
---@param stream? integer
function Channel:send(kind, value, stream)
  while self.answers.room <= 0 and not self.closed do
    self.changed:wait()
  end
  if not self.closed then
    push(self.answers, { kind, value, stream or 0, size = kind == "data" and #value or 0 })
    self.changed:wake()
  end
end

---For the handler: the next piece of the upload, or nil at its end.
---@return string?
function Channel:take()
  while true do
    local frame = pop(self.upload)
    if frame or self.finished then
      self.changed:wake()
      return frame and frame[1]
    end
    self.changed:wait()
  end
end

---@private
---@return table
function Channel:nextFrame()
  while not self.closed do
    local frame = pop(self.answers)
    if frame then
      self.changed:wake()
      return frame
    elseif self.task.done then
      return { "done", self.task:join(), 0 }
    end
    self.changed:wait()
  end
  error(errors.new("not_running", "the stream was closed"))
end

---@param stdout? moonbox.core.Stream
---@param stderr? moonbox.core.Stream
---@return string kind
---@return any value
---@return integer stream
function Channel:receive(stdout, stderr)
  while true do
    local kind, value, stream = table.unpack(self:nextFrame())
    local sink = kind == "data" and select(stream == 2 and 2 or 1, stdout, stderr)
    if not sink then
      return kind, value, stream
    end
    local ok, failure = pcall(sink.write, sink, value)
    if errors.is(failure) and failure.reason then
      return "unwritable", failure, stream
    elseif not ok then
      error(failure, 0)
    end
  end
end

---@param bytes string
---@return boolean stillOpen
function Channel:write(bytes)
  while not (self.closed or self.task.done) do
    if self.upload.room > 0 then
      push(self.upload, { bytes, size = #bytes })
      self.changed:wake()
      return true
    end
    self.changed:wait()
  end
  return false
end

---@param source moonbox.core.Stream
---@return boolean stillOpen
function Channel:writeFrom(source)
  for chunk in source:chunks() do
    if not self:write(chunk) then
      return false
    end
  end
  return true
end

function Channel:finish()
  self.finished = true
  self.changed:wake()
end

---Waits for the handler to clean up, since this process may be about to exit.
function Channel:close()
  self.closed, self.registry[self] = true, nil
  self.changed:wake()
  local _ <close> = self.task
end

Channel.__close = Channel.close

return Channel
