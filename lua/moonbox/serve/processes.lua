---envd's process service, on the guest's jobs. The guest keeps all that must outlast this server.
local accounts = require "moonbox.serve.accounts"
local base64 = require "moonbox.extension.base64"
local connect = require "moonbox.serve.connect"
local core = require "moonbox.core.task"
local errors = require "moonbox.errors"
local jobs = require "moonbox.sandbox.jobs"
local json = require "moonbox.core.json"
local refusals = require "moonbox.serve.refusals"
local schema = require "moonbox.schema"
local tables = require "moonbox.tables"
local tasks = require "moonbox.tasks"
local transport = require "moonbox.transport"
local wire = require "moonbox.serve.wire"

local processes = {}

---@class moonbox.serve.Process
---@field job integer
---@field pid integer
---@field running boolean
---@field tag? string
---@field terminal? boolean
---@field config? table

local RUNNING, SIGKILL, SIGTERM = 0, 9, 15
local EXIT_KEPT_MS = 30000
local MOST_NOTED_CONFIG = 200 << 10 -- the guest drops a note over 256 KiB
local KEEPALIVE = '{"event":{"keepalive":{}}}'
local dataHeads = { '{"event":{"data":{"stdout":"', '{"event":{"data":{"stderr":"' }
local terminalHead, dataTail = '{"event":{"data":{"pty":"', '"}}}'

local side = schema.integer(0, 65535)
local terminalRule = wire.message { size = wire.message { cols = side, rows = side } }
local selectorRule = wire.message { pid = schema.integer(0), tag = "string" }
local inputRule = wire.message { stdin = "string", pty = "string" }

---A rule for a request about one process.
---@param fields table<string, moonbox.Rule>
---@return moonbox.Rule
local function selecting(fields)
  fields.process = selectorRule
  return wire.message(fields, { "process" })
end

---@param fields table A job as the guest lists it.
---@return moonbox.serve.Process
local function fromListing(fields)
  local note = tables.orEmpty(errors.orNil(json.decode, fields.note))
  local argv = fields.argv or { "bash", "-c", fields.command }
  return {
    job = fields.job,
    pid = fields.pid,
    running = fields.state == RUNNING,
    tag = note.tag,
    terminal = note.terminal,
    config = note.config or { cmd = argv[1], args = json.array(table.move(argv, 2, #argv, 1, {})) },
  }
end

---@param selector table
---@return moonbox.serve.Refusal
local function missing(selector)
  local name = selector.tag and "the tag " .. selector.tag or "the pid " .. (selector.pid or 0)
  return refusals.new(404, "no process has " .. name)
end

---The latest process that a selector names, with those that run preferred.
---@param request moonbox.serve.Request
---@param selector table
---@return moonbox.serve.Process?
local function search(request, selector)
  local found = request.lease.attended[selector.pid]
  if found then
    return found
  end
  for _, fields in ipairs(transport.collect(request.sandbox, "jobs")) do
    local process = (selector.tag or fields.pid == selector.pid) and fromListing(fields)
    if process and (process.pid == selector.pid or process.tag == selector.tag) then
      found = (process.running or not (found and found.running)) and process or found
    end
  end
  return found or nil
end

---@param request moonbox.serve.Request
---@param selector table
---@return integer job
local function runningJob(request, selector)
  local process = search(request, selector)
  return process and process.running and process.job or error(missing(selector))
end

---@param fields table A job that has ended.
---@return string
local function endEvent(fields)
  local status = jobs.status(fields)
  local text = status.exitCode and "exit status " .. status.exitCode
    or status.signal and "signal: " .. status.signal
    or status.lost and "lost when the sandbox stopped"
    or "timed out"
  local ending = {
    exitCode = status.exitCode or -1,
    exited = status.exitCode ~= nil,
    status = text,
    error = status.exitCode ~= 0 and text or nil,
  }
  return wire.encode { event = { ["end"] = ending } }
end

---@param request moonbox.serve.Request
---@param pid integer
local function sendStart(request, pid)
  connect.send(request, ('{"event":{"start":{"pid":%d}}}'):format(pid))
end

---Streams a job's output until it ends.
---@param request moonbox.serve.Request
---@param channel moonbox.Channel
---@param process moonbox.serve.Process
---@return table ended
local function relay(request, channel, process)
  sendStart(request, process.pid)
  while true do
    local kind, value, stream = transport.receive(channel)
    if kind == "done" then
      return value
    elseif kind == "gap" then
      stream = value.stream
      value = require("moonbox.capture").gapMark(value.size)
    end
    connect.send(
      request,
      process.terminal and terminalHead or dataHeads[stream == 2 and 2 or 1],
      value,
      dataTail
    )
  end
end

---@param lease moonbox.serve.Lease
local function forgetOldExits(lease)
  local exits, now = lease.exits, core.now()
  while exits[exits.first] and now - exits[exits.first].at > EXIT_KEPT_MS do
    exits[exits.first], exits.first = nil, exits.first + 1
  end
end

---The guest forgets a command whose result was taken, but Connect may still ask for it.
---@param lease moonbox.serve.Lease
---@param selector table
---@return { pid: integer, event: string }?
local function recentExit(lease, selector)
  forgetOldExits(lease)
  for index = lease.exits.last, lease.exits.first, -1 do
    local exit = lease.exits[index]
    if exit.pid == selector.pid or (selector.tag and exit.tag == selector.tag) then
      return exit
    end
  end
end

---@param request moonbox.serve.Request
---@param message table
---@return table # The fields of a SPAWN request.
local function spawnFields(request, message)
  local config, size = message.process, message.pty and (message.pty.size or {})
  local fields = jobs.request(request.sandbox, {
    argv = tables.append({ config.cmd }, config.args or {}),
    workingDirectory = accounts.resolve(request, config.cwd),
    env = config.envs,
    user = request.user,
    timeoutMs = connect.positiveHeader(request, "connect-timeout-ms"),
    pty = size and { cols = size.cols ~= 0 and size.cols or nil, rows = size.rows ~= 0 and size.rows or nil },
  })
  local note = {
    tag = message.tag,
    terminal = size and true,
    config = { cmd = config.cmd, args = config.args, envs = config.envs, cwd = config.cwd },
  }
  fields.note = wire.encode(note)
  if #fields.note > MOST_NOTED_CONFIG then
    note.config = nil
    fields.note = wire.encode(note)
  end
  fields.stdin = message.stdin ~= false
  -- A short command then never touches the disk. But a transient job's input ends with its caller.
  fields.transient = not (fields.stdin or size)
  -- With no guest its whole life does, so there it is the last resort.
  local capabilities = request.sandbox.capabilities
  if not capabilities.journaledExec then
    fields.transient = not capabilities.backgroundProcesses
  end
  return fields
end

local startRule = wire.message({
  process = wire.message(
    { cmd = schema.text, args = schema.list "string", envs = schema.environment, cwd = "string" },
    { "cmd" }
  ),
  pty = terminalRule,
  tag = "string",
  stdin = "boolean",
}, { "process" })

processes.start = connect.serverStream(startRule, KEEPALIVE, function(request, message)
  local lease, fields = request.lease, spawnFields(request, message)
  local channel <close> = request.sandbox:_transport():open("spawn", fields)
  local ok, started = pcall(transport.expect, channel, "item")
  if not ok then
    local refused = errors.is(started, "not_found") or errors.is(started, "exec_failed")
    error(refused and refusals.new(400, started.message) or started)
  end
  local pid = request.sandbox.capabilities.journaledExec and started.pid or started.job
  local process = { job = started.job, pid = pid, running = true, terminal = message.pty ~= nil }
  lease.attended[process.pid] = process
  local _ <close> = tasks.defer(function()
    lease.attended[process.pid] = nil
  end)
  local ended = relay(request, channel, process)
  local exit = { pid = process.pid, tag = message.tag, event = endEvent(ended), at = core.now() }
  forgetOldExits(lease)
  lease.exits.last = lease.exits.last + 1
  lease.exits[lease.exits.last] = exit
  if ended.timedOut then
    error(connect.deadlineExceeded(fields.timeoutMs))
  end
  connect.send(request, exit.event)
end, true)

local connectRule = selecting { stdoutOffset = schema.integer(0), stderrOffset = schema.integer(0) }

processes.connect = connect.serverStream(connectRule, KEEPALIVE, function(request, message)
  local process = search(request, message.process)
  if not process then
    local exit = recentExit(request.lease, message.process) or error(missing(message.process))
    sendStart(request, exit.pid)
    return connect.send(request, exit.event)
  end
  local channel <close> = request.sandbox:_transport():open("attach", {
    job = process.job,
    follow = true,
    fromNow = true,
    stdoutOffset = message.stdoutOffset,
    stderrOffset = message.stderrOffset,
  })
  connect.send(request, endEvent(relay(request, channel, process)))
end)

processes.list = connect.unary(wire.message {}, function(request)
  local list = json.array()
  for _, fields in ipairs(transport.collect(request.sandbox, "jobs")) do
    if fields.state == RUNNING then
      local process = fromListing(fields)
      list[#list + 1] = { pid = process.pid, tag = process.tag, config = process.config }
    end
  end
  return { processes = list }
end)

---@param request moonbox.serve.Request
---@param job integer
---@param input? table
local function write(request, job, input)
  local text = input and (input.stdin or input.pty) or ""
  local bytes = base64.decode(text)
    or base64.decodeUrl(text) -- protobuf takes both alphabets
    or error(refusals.new(400, "the input is not base64"))
  local ok, failure = pcall(jobs.input, request.sandbox, job, bytes)
  if not ok then
    error(
      errors.is(failure, "not_running")
          and refusals.new(412, "the process's stdin is closed", "start it with stdin set to true")
        or failure
    )
  end
end

processes.sendInput = connect.unary(selecting { input = inputRule }, function(request, message)
  write(request, runningJob(request, message.process), message.input)
end)

local streamedInputRule = wire.message { start = selecting {}, data = wire.message { input = inputRule } }

processes.streamInput = connect.clientStream(streamedInputRule, function(request, messages)
  local job
  for message in messages do
    if message.start then
      job = runningJob(request, message.start.process)
    elseif message.data then
      write(request, job or error(refusals.new(400, "data came before start")), message.data.input)
    end
  end
end)

processes.closeStdin = connect.unary(selecting {}, function(request, message)
  local ok, failure = pcall(jobs.input, request.sandbox, runningJob(request, message.process), "", true)
  if not ok and not errors.is(failure, "not_running") then
    error(failure)
  end
end)

local signalRule = selecting { signal = "string|integer" }

processes.sendSignal = connect.unary(signalRule, function(request, message)
  local kills = message.signal == "SIGNAL_SIGKILL" or message.signal == SIGKILL
  if not (kills or message.signal == "SIGNAL_SIGTERM" or message.signal == SIGTERM) then
    refusals.raise(400, "signal must be SIGNAL_SIGKILL or SIGNAL_SIGTERM")
  end
  local job = runningJob(request, message.process)
  transport.call(request.sandbox, kills and "terminate" or "signal", { job = job, signal = SIGTERM })
end)

processes.update = connect.unary(selecting { pty = terminalRule }, function(request, message)
  local job, size = runningJob(request, message.process), message.pty and message.pty.size
  if size then
    transport.call(request.sandbox, "resize", { job = job, cols = size.cols, rows = size.rows })
  end
end)

return processes
