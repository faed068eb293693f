---A command's input. exec takes it all at the start, so input that is complete by then costs
---nothing more. Any other follows as it comes, in as few batches as it can.
local core = require "moonbox.core.task"
local errors = require "moonbox.errors"
local launch = require "moonbox.emulation.launch"

---@class moonbox.emulation.Input
---@field private chunks string[]
---@field private size integer
---@field private ended boolean
---@field private refusing boolean
---@field private changed moonbox.core.Event
local Input = {}
Input.__index = Input

local MOST_HELD = 16 << 20
local LARGEST_WHOLE = 256 << 20
local QUIET_MS, MOST_GATHERING_MS = 20, 200

---@param open boolean
---@return moonbox.emulation.Input
function Input.new(open)
  return setmetatable(
    { chunks = {}, size = 0, ended = not open, refusing = not open, changed = core.event() },
    Input
  )
end

---@param bytes string
---@param last? boolean
function Input:add(bytes, last)
  while self.size >= MOST_HELD and not self.refusing do
    self.changed:wait()
  end
  if self.refusing then
    errors.raise("not_running", "the input of the process is closed")
  end
  self.chunks[#self.chunks + 1], self.size = bytes, self.size + #bytes
  self.ended, self.refusing = last or false, last or false
  self.changed:wake()
end

---Nothing more can be added.
function Input:close()
  self.refusing = true
  self.changed:wake()
end

Input.__close = Input.close

---Waits a moment for the end of the input.
---@return boolean complete
function Input:gather()
  local deadline = core.now() + MOST_GATHERING_MS
  while not self.ended and self.size < MOST_HELD and core.now() < deadline do
    if not self.changed:wait(QUIET_MS) then
      break
    end
  end
  return self.ended
end

---Waits for input, and gives all that there is.
---@return string bytes
---@return boolean last
function Input:take()
  while self.size == 0 and not self.ended do
    self.changed:wait()
  end
  local bytes = table.concat(self.chunks)
  self.chunks, self.size = {}, 0
  self.changed:wake()
  return bytes, self.ended
end

---@return boolean # Whether anything comes within a moment.
function Input:hasBegun()
  return self.size > 0 or self.ended or self.changed:wait(MOST_GATHERING_MS)
end

---@return string
function Input:takeAll()
  local parts, size = {}, 0
  repeat
    local bytes, last = self:take()
    parts[#parts + 1], size = bytes, size + #bytes
    if size > LARGEST_WHOLE then
      errors.raise("io_failed", "the input is over 256 MiB, the most for a provider whose exec blocks")
    end
  until last
  return table.concat(parts)
end

---Opening for both reading and writing first means that the second open cannot block.
local FEED = [[
[ -e "$1/ready" ] || { echo early; exit; }
exec 3<>"$1/in" 4>"$1/in" 3<&-
cat >&4 || exit
[ -z "$2" ] || echo 1<>"$1/end"]]

---Feeds the named pipe of a job, one exec for each batch.
---@param job moonbox.emulation.Job
function Input:feedPipe(job)
  repeat
    local bytes, last = self:take()
    local script = {
      FEED,
      launch.inputFolder(job.token),
      last and "last" or "",
      action = "cannot write the command's input",
      user = job.request.user,
      stdin = bytes,
      patient = true,
    }
    require("moonbox.tasks").poll(function()
      return job.plugin:sh(script) == ""
    end)
  until last
end

---@param process moonbox.PluginProcess
function Input:feedProcess(process)
  repeat
    local bytes, last = self:take()
    if bytes ~= "" then
      process:write(bytes)
    end
  until last
  process:closeStdin()
end

return Input
