---Runs a command with this process's input, output and signals, as if it were a child.
local errors = require "moonbox.errors"
local interrupts = require "moonbox.cli.interrupts"
local jobs = require "moonbox.sandbox.jobs"
local signals = require "moonbox.core.signals"
local streams = require "moonbox.core.stream"
local tasks = require "moonbox.tasks"
local transport = require "moonbox.transport"

local foreground = {}

local SIGUSR1, SIGUSR2, SIGTTIN, SIGWINCH = 10, 12, 21, 28
local STATUS_TIMEOUT, STATUS_CANNOT_START, STATUS_NOT_FOUND = 124, 126, 127
local EXIT_CHECK_MS = 200

---@param message string
local function say(message)
  require("moonbox.messages").say(message)
end

---The status with which to exit for a command. Says what the status alone cannot.
---@param status moonbox.ExitStatus
---@return integer
function foreground.exitStatus(status)
  if status.limit then
    say(("the sandbox reached its %s limit"):format(status.limit))
  end
  if status.timedOut then
    say "the command timed out"
    return STATUS_TIMEOUT
  elseif status.signal then
    if status.signal ~= interrupts.SIGINT and status.signal ~= interrupts.SIGPIPE then
      say(("the command was ended by signal %d"):format(status.signal))
    end
    return 128 + status.signal % 128
  elseif not status.exitCode then
    errors.raise("not_running", "the process is lost: its sandbox died while it ran")
  end
  return status.exitCode & 255
end

---Gives a failure to start its exit status, and advice for a program that only the host has.
---@param failure any
---@param sandbox moonbox.Sandbox
---@param options moonbox.CommandOptions
---@return any
function foreground.startFailure(failure, sandbox, options)
  if errors.is(failure, "exec_failed") then
    failure.exitStatus = failure.reason == "ENOENT" and STATUS_NOT_FOUND or STATUS_CANNOT_START
    failure.hint = failure.reason == "ENOENT"
        and options.argv
        and require("moonbox.cli.missing").explain(sandbox, options.argv[1], options.workingDirectory)
      or nil
  elseif errors.is(failure) and failure.message:find "^cannot enter the working directory" then
    failure.exitStatus = STATUS_CANNOT_START
  end
  return failure
end

---Reading fails under nohup, and in a background job on a terminal.
---@param failure moonbox.Error
---@return boolean
local function isAbsentInput(failure)
  return failure.reason == "EBADF" or require("moonbox.core.terminal").isTerminal(0)
end

---@param sandbox moonbox.Sandbox
---@param job integer
local function feedInput(sandbox, job)
  local stdin <close> = streams.standard(0)
  while true do
    local ok, chunk = pcall(stdin.read, stdin)
    if not ok and errors.is(chunk, "cancelled") then
      return
    elseif
      not ok and not isAbsentInput(chunk --[[@as moonbox.Error]])
    then
      say(errors.naming(chunk, "stdin").message)
    end
    jobs.input(sandbox, job, ok and chunk or "", not (ok and chunk))
    if not (ok and chunk) then
      return
    end
  end
end

---@param sandbox moonbox.Sandbox
---@param job integer
---@param signal integer
local function forward(sandbox, job, signal)
  if signal == SIGWINCH then
    local cols, rows = require("moonbox.core.terminal").size()
    return cols and transport.call(sandbox, "resize", { job = job, cols = cols, rows = rows })
  end
  local ok = pcall(transport.call, sandbox, "signal", { job = job, signal = signal, group = true })
  -- If that ended the command, its last output must not keep this process waiting on a slow reader.
  require("moonbox.core.task").sleep(ok and EXIT_CHECK_MS or 0)
  if not ok or transport.call(sandbox, "jobs", { job = job }).signal == signal then
    interrupts.cancel(signal)
  end
end

---@param sandbox moonbox.Sandbox
---@param options moonbox.CommandOptions
---@return moonbox.ExitStatus
local function attend(sandbox, options)
  local request = jobs.request(sandbox, options)
  request.stdin = request.cols ~= nil or not streams.inputIsNull() -- programs tell that from a pipe
  request.mergeOutput = streams.outputsAreOne() -- two pipes would lose the order of their lines
  local stdout <close> = streams.standard(1)
  local stderr <close> = streams.standard(2)
  local _ <close> = tasks.defer(function()
    interrupts.handler = nil
    if options.pty then
      require("moonbox.core.terminal").setRaw(false)
    end
  end)
  local hungUp = {}
  return jobs.attend(sandbox, request, {
    stdout = stdout,
    stderr = stderr,
    onStart = function(job)
      for _, signal in ipairs { interrupts.SIGQUIT, SIGUSR1, SIGUSR2, options.pty and SIGWINCH } do
        signals.catch(signal)
      end
      signals.ignore(SIGTTIN)
      function interrupts.handler(signal)
        if signal ~= interrupts.SIGPIPE then
          tasks.spawn(function()
            forward(sandbox, job, signal)
          end)
        end
      end
      if options.pty then
        require("moonbox.core.terminal").setRaw(true)
      end
      return request.stdin and tasks.spawn(function()
        feedInput(sandbox, job)
      end) or nil
    end,
    onUnwritable = function(job, stream, failure)
      if failure.reason ~= "EPIPE" then
        error(errors.naming(failure, "the command's " .. jobs.STREAM_NAMES[stream]))
      elseif not hungUp[stream] then -- the command then meets a closed pipe, as it would outside
        hungUp[stream] = true
        transport.call(sandbox, "hangUp", { job = job, stream = stream })
      end
    end,
  })
end

---@param sandbox moonbox.Sandbox
---@param options moonbox.CommandOptions
---@return integer status
function foreground.run(sandbox, options)
  local began = require("moonbox.core.system").time()
  local ok, result = tasks.try(attend, sandbox, options)
  if not ok then
    error(foreground.startFailure(result, sandbox, options), 0)
  end
  if result.exitCode == STATUS_NOT_FOUND and options.command then
    require("moonbox.cli.missing").adviseOn(sandbox, options.command)
  end
  if result.exitCode ~= 0 and sandbox._instance.plumbing then
    require("moonbox.cli.refusals").explain(sandbox, began)
  end
  if not result.exitCode and sandbox._record.expiration and not sandbox._throwaway then
    local deleteAt, stopAt = require("moonbox.expiry.terms").deadlines(sandbox._record, nil)
    if math.min(deleteAt, stopAt) <= require("moonbox.core.system").time() then
      say "the sandbox has expired"
    end
  end
  return foreground.exitStatus(result)
end

return foreground
