---What blocking commands, background processes and the command line have in common.
local errors = require "moonbox.errors"
local schema = require "moonbox.schema"
local tasks = require "moonbox.tasks"
local transport = require "moonbox.transport"

local jobs = {}

---@class moonbox.CommandOptions
---@field command? string Runs in `bash -c`, or in `sh -c` where there is no bash.
---@field argv? string[] Runs with no shell.
---@field workingDirectory? string
---@field env? table<string, string>
---@field inheritEnv? boolean With false, `env` is the whole environment.
---@field user? string
---@field timeoutMs? integer
---@field pty? { cols?: integer, rows?: integer }

---@class moonbox.ExitStatus
---@field exitCode? integer Nil after a signal or a timeout, and for a lost process.
---@field signal? integer
---@field timedOut boolean
---@field limit? "memory"|"pids"|"fileSize"|"outputSize" The limit that struck while a command that failed ran.
---@field lost? boolean The sandbox died while the process ran.

jobs.STREAM_NAMES = { "stdout", "stderr" }
jobs.KILL_GRACE_MS = 500

local INPUT_STEP = 256 << 10
local LONGEST_COMMAND = 1 << 20
local LOST = 2
local SIGXFSZ = 25
local NONE = {}
local LIMIT_NAMES = { "memory", "pids" }

jobs.terminalSize = schema.integer(1, 65535)

---The rules of moonbox.CommandOptions, with more.
---@param rules table<string, moonbox.Rule>
---@return table<string, moonbox.Rule>
function jobs.rules(rules)
  rules.command = "string"
  rules.argv = schema.list "string"
  rules.workingDirectory = schema.text
  rules.env = schema.environment
  rules.inheritEnv = "boolean"
  rules.user = schema.text
  rules.timeoutMs = schema.positive
  rules.pty = { cols = jobs.terminalSize, rows = jobs.terminalSize }
  return rules
end

---@param sandbox moonbox.Sandbox
---@param user? string
---@return string?
function jobs.user(sandbox, user)
  if user and user ~= sandbox._instance.soleUser then
    sandbox:_require("users", "running as another user")
  end
  return user or sandbox._definition.options.user or sandbox._instance.user
end

---@param sandbox moonbox.Sandbox
---@param options moonbox.CommandOptions
---@return string[]
local function environment(sandbox, options)
  local layers = options.inheritEnv == false and { options.env }
    or { options.env or NONE, sandbox._envs or NONE, sandbox._definition.options.envs, sandbox._instance.env }
  local list, seen = {}, {}
  for _, layer in ipairs(layers) do
    for name, value in pairs(layer) do
      list[#list + 1] = not seen[name] and name .. "=" .. value or nil
      seen[name] = true
    end
  end
  return list
end

---The fields of a SPAWN request.
---@param sandbox moonbox.Sandbox
---@param options moonbox.CommandOptions
---@return table
function jobs.request(sandbox, options)
  if (options.command == nil) == (options.argv == nil) or (options.argv and #options.argv == 0) then
    errors.raise("invalid_options", "give either command, or argv with at least one item")
  elseif options.command and #options.command > LONGEST_COMMAND then
    errors.raise(
      "invalid_options",
      "the command is over the limit of 1 MiB",
      "write it to a file, and run that"
    )
  end
  if options.pty then
    sandbox:_require("terminals", "a terminal")
  end
  local defaults = sandbox._definition.options
  return {
    command = options.command,
    argv = options.argv,
    directory = options.workingDirectory and sandbox:resolvePath(options.workingDirectory)
      or sandbox.workingDirectory,
    env = environment(sandbox, options),
    exactEnv = options.inheritEnv == false or nil,
    user = jobs.user(sandbox, options.user),
    timeoutMs = options.timeoutMs,
    cols = options.pty and (options.pty.cols or 80),
    rows = options.pty and (options.pty.rows or 24),
    window = defaults.processOutputBufferBytes,
    journalBytes = defaults.journalBytes,
  }
end

---@param fields table A job as the guest describes it.
---@return moonbox.ExitStatus
function jobs.status(fields)
  return {
    exitCode = (fields.exitCode or -1) >= 0 and fields.exitCode or nil,
    signal = (fields.signal or 0) > 0 and fields.signal or nil,
    timedOut = fields.timedOut or false,
    limit = LIMIT_NAMES[fields.limit] or fields.signal == SIGXFSZ and "fileSize" or nil,
    lost = fields.state == LOST or nil,
  }
end

---Returns once the process has all the bytes in its pipe.
---@param sandbox moonbox.Sandbox
---@param job integer
---@param bytes string
---@param last? boolean Closes the input after them.
function jobs.input(sandbox, job, bytes, last)
  for from = 1, math.max(#bytes, 1), INPUT_STEP do
    local step = #bytes <= INPUT_STEP and bytes or bytes:sub(from, from + INPUT_STEP - 1)
    transport.call(sandbox, "input", { job = job, bytes = step, last = last and from + INPUT_STEP > #bytes })
  end
end

---@class moonbox.Attendant
---@field onStart? fun(job: integer): moonbox.Task? The task, if any, is cancelled when the command ends.
---@field onData? fun(chunk: string, stream: integer)
---@field mostBytes? integer The command is killed once `onData` has had more.
---@field stdout? moonbox.core.Stream
---@field stderr? moonbox.core.Stream
---@field onUnwritable? fun(job: integer, stream: integer, failure: moonbox.Error)

---@param sandbox moonbox.Sandbox
---@param job integer
local function terminate(sandbox, job)
  transport.call(sandbox, "terminate", { job = job, graceMs = jobs.KILL_GRACE_MS })
end

---Runs a command to its end. If the caller fails or is cancelled first, the command is killed.
---@param sandbox moonbox.Sandbox
---@param request table
---@param attendant moonbox.Attendant
---@return moonbox.ExitStatus
function jobs.attend(sandbox, request, attendant)
  request.transient = true
  local link = sandbox:_transport()
  local channel <close> = link:open("spawn", request)
  local job
  local dismissWatch = request.timeoutMs
    and sandbox._instance.connect
    and transport.watch(link, request.timeoutMs, sandbox._definition.options.startupTimeoutMs)
  local _ <close> = tasks.defer(function(failure)
    if dismissWatch and dismissWatch() and failure then
      errors.raise("timeout", "the command is past its time limit, and the sandbox does not answer")
    elseif
      failure
      and (job or errors.is(failure, "cancelled") or errors.is(failure, "timeout"))
      and link:isOpen()
    then
      pcall(tasks.within, 5000, "while the command is killed", function()
        terminate(sandbox, job or transport.expect(channel, "item").job)
      end)
    end
  end)
  job = transport.expect(channel, "item").job
  local helper <close> = attendant.onStart and attendant.onStart(job)
  local room = attendant.mostBytes or math.maxinteger
  while true do
    local kind, value, stream = transport.receive(channel, attendant.stdout, attendant.stderr)
    if kind == "data" then
      attendant.onData(value, stream == 2 and 2 or 1)
      if room >= 0 and room < #value then
        terminate(sandbox, job)
      end
      room = room - #value
    elseif kind == "unwritable" then
      attendant.onUnwritable(job, stream, value)
    elseif kind == "done" then
      -- A command need not read all of its input.
      if helper and helper.failure and not errors.is(helper.failure, "not_running") then
        error(helper.failure, 0)
      end
      local status = jobs.status(value)
      status.limit = room < 0 and "outputSize" or status.limit
      return status
    end
  end
end

return jobs
