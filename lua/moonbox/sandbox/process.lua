---A handle on a background process.
local core = require "moonbox.core.task"
local errors = require "moonbox.errors"
local jobs = require "moonbox.sandbox.jobs"
local schema = require "moonbox.schema"
local tasks = require "moonbox.tasks"
local transport = require "moonbox.transport"

---Closing a `<close>` handle lets go of the process, which goes on.
---@class moonbox.Process
---@field id string
---@field pid integer Its id inside the sandbox.
---@field private sandbox moonbox.Sandbox
---@field private job integer
---@field private channel? moonbox.Channel
---@field private owns boolean The channel is the one that started the process, and holds it back.
---@field private follow boolean
---@field private offsets integer[]
---@field private queue table Chunks that have arrived and are not yet read.
---@field private pulling boolean
---@field private changed moonbox.core.Event
---@field private writing moonbox.Mutex
---@field private reader? moonbox.core.Task The task that last read.
---@field private complete boolean All output has arrived.
---@field private status? moonbox.ExitStatus
local Process = {}
Process.__index = Process

local RUNNING, SIGKILL = 0, 9
local READER_CHECK_MS = 100

---@param sandbox moonbox.Sandbox
---@param fields table
---@param channel? moonbox.Channel
---@param options? moonbox.ReadOptions
---@return moonbox.Process
function Process.new(sandbox, fields, channel, options)
  options = options or {}
  return setmetatable({
    id = tostring(fields.job),
    pid = fields.pid,
    sandbox = sandbox,
    job = fields.job,
    channel = channel,
    owns = channel ~= nil,
    follow = options.follow ~= false,
    offsets = { options.stdoutOffset or 0, options.stderrOffset or 0 },
    queue = { first = 1, last = 0, bytes = 0 },
    pulling = false,
    complete = false,
    changed = core.event(),
    writing = tasks.mutex(),
  }, Process)
end

---Stops holding the process back. Later reads come from the journal.
function Process:detach()
  if self.channel then
    self.channel:close()
  end
  self.channel, self.owns = nil, false
end

Process.__close = Process.detach

---@private
---@param chunk string
---@param stream integer
---@param missing? integer
function Process:enqueue(chunk, stream, missing)
  local queue = self.queue
  stream = stream == 2 and 2 or 1
  self.offsets[stream] = self.offsets[stream] + (missing or #chunk)
  queue.last, queue.bytes = queue.last + 1, queue.bytes + #chunk
  queue[queue.last] = { chunk, jobs.STREAM_NAMES[stream], missing }
end

---@private
function Process:receive()
  self.channel = self.channel
    or self.sandbox:_transport():open("attach", {
      job = self.job,
      stdoutOffset = self.offsets[1],
      stderrOffset = self.offsets[2],
      follow = self.follow,
      window = self.sandbox._definition.options.processOutputBufferBytes,
    })
  local kind, value, stream = transport.receive(self.channel)
  if kind == "data" then
    self:enqueue(value, stream)
  elseif kind == "gap" then
    if (value.size or 0) <= 0 then
      errors.raise("unavailable", "the sandbox's guest marked an impossible gap")
    end
    self:enqueue(require("moonbox.capture").gapMark(value.size), value.stream, value.size)
  elseif kind == "done" then
    self.complete, self.status = true, value.state ~= RUNNING and jobs.status(value) or nil
    self:detach()
  end
end

---Takes in one frame, or waits while another task does.
---@private
function Process:pull()
  if self.pulling then
    self.changed:wait()
    return
  end
  self.pulling = true
  local ok, failure = pcall(self.receive, self)
  self.pulling = false
  self.changed:wake()
  if not ok then
    if not (errors.is(failure, "cancelled") or errors.is(failure, "timeout")) then
      self:detach()
    end
    error(failure, 0)
  end
end

---The next piece of output, or nil at its end. Where the journal has a gap, the piece is a mark
---and `missing` counts the bytes that it stands for.
---@return string? chunk
---@return "stdout"|"stderr"? stream
---@return integer? missing
function Process:read()
  local queue = self.queue
  self.reader = core.current()
  while queue.first > queue.last do
    if self.complete then
      return nil
    end
    self:pull()
  end
  local entry = queue[queue.first]
  queue[queue.first], queue.first, queue.bytes = nil, queue.first + 1, queue.bytes - #entry[1]
  self.changed:wake()
  return entry[1], entry[2], entry[3]
end

---@private
---@param caller moonbox.core.Task Cannot read meanwhile.
---@return moonbox.ExitStatus
function Process:awaitExit(caller)
  local most = self.sandbox._definition.options.processOutputBufferBytes
  while self.owns do
    if self.queue.bytes < most then
      self:pull()
    elseif self.reader and self.reader ~= caller and not self.reader:isDone() then
      self.changed:wait(READER_CHECK_MS)
    else
      self:detach() -- nobody reads, so holding the process back would wait for ever
    end
  end
  self.status = self.status
    or jobs.status(transport.call(self.sandbox, "attach", { job = self.job, follow = true }))
  return self.status
end

local waitRules = { timeoutMs = schema.positive }

---Waits for the process to end. Its output can still be read afterwards.
---@param options? { timeoutMs?: integer } Limits the wait, not the process.
---@return moonbox.ExitStatus
function Process:wait(options)
  local limit = schema.options(options, waitRules, "process:wait").timeoutMs
  local caller = core.current()
  return tasks.within(limit, "waiting for process " .. self.id, function()
    return self:awaitExit(caller)
  end)
end

---Writes to the process's input. Needs `stdin = true` or a terminal.
---@param bytes string
function Process:write(bytes)
  schema.check(bytes, "string", { subject = "what process:write is given" })
  local _ <close> = self.writing:hold()
  jobs.input(self.sandbox, self.job, bytes)
end

function Process:closeStdin()
  local _ <close> = self.writing:hold()
  local ok, failure = pcall(jobs.input, self.sandbox, self.job, "", true)
  if not ok and not errors.is(failure, "not_running") then
    error(failure)
  end
end

local sizeRule = schema.requiring({ cols = jobs.terminalSize, rows = jobs.terminalSize }, { "cols", "rows" })

---@param cols integer|{ cols: integer, rows: integer }
---@param rows? integer
function Process:resize(cols, rows)
  local size = type(cols) == "table" and cols or { cols = cols, rows = rows }
  schema.check(size, sizeRule, { subject = "process:resize" })
  transport.call(self.sandbox, "resize", { job = self.job, cols = size.cols, rows = size.rows })
end

---Ends the process and all that it started: SIGTERM, then SIGKILL after half a second. Returns when
---they are gone. Given a signal, it sends them just that one.
---@param signal? string|integer
function Process:kill(signal)
  local number = signal and require("moonbox.signal").number(signal)
  if number and number ~= SIGKILL then
    transport.call(self.sandbox, "signal", { job = self.job, signal = number })
  else
    transport.call(
      self.sandbox,
      "terminate",
      { job = self.job, graceMs = number and 0 or jobs.KILL_GRACE_MS }
    )
  end
end

---Waits until something in the sandbox listens on a TCP port. Fails if the process ends first.
---@param port integer
---@param options? { timeoutMs?: integer } Default 60000.
function Process:waitForPort(port, options)
  schema.check(port, schema.port, { subject = "the port" })
  local limit = schema.options(options, waitRules, "process:waitForPort").timeoutMs or 60000
  local caller = core.current()
  tasks.within(limit, ("waiting for port %d"):format(port), function()
    -- Like `wait`, this must not leave the process held back by its own output.
    local ending <close> = tasks.spawn(function()
      return self:awaitExit(caller)
    end)
    tasks.poll(function()
      local ended = ending.done
      if transport.call(self.sandbox, "listening", { port = port }).found then
        return true
      end
      if ended then
        ending:join()
        errors.raise("not_running", ("process %s ended before port %d was open"):format(self.id, port))
      end
    end)
  end)
end

return Process
