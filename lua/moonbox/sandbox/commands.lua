---A sandbox's methods that run commands.
local Capture = require "moonbox.capture"
local errors = require "moonbox.errors"
local jobs = require "moonbox.sandbox.jobs"
local schema = require "moonbox.schema"
local tables = require "moonbox.tables"
local tasks = require "moonbox.tasks"
local transport = require "moonbox.transport"

---@class moonbox.Sandbox
local Sandbox = require "moonbox.sandbox"

---@class moonbox.RunOptions: moonbox.CommandOptions
---@field stdin? string Without it the command's input is empty.
---@field onOutput? fun(chunk: string, stream: "stdout"|"stderr") Sees every byte, as it comes.
---@field maxOutputBytes? integer How much of each stream the result keeps (32 MiB).

---@class moonbox.RunResult: moonbox.ExitStatus
---@field stdout string
---@field stderr string
---@field truncated boolean
---@field droppedBytes? { stdout: integer, stderr: integer } Set where `truncated` is.

local runRules = jobs.rules { stdin = "string", onOutput = "function", maxOutputBytes = schema.positive }

---Runs a command and waits for it. An exit code other than 0 is a result, not a failure.
---@param options moonbox.RunOptions|string A string is the command.
---@return moonbox.RunResult
function Sandbox:run(options)
  options = type(options) == "string" and { command = options } or schema.options(options, runRules, "sb:run")
  ---@cast options moonbox.RunOptions
  if options.onOutput then
    self:_require("streamingExec", "onOutput")
  end
  local request = jobs.request(self, options)
  request.timeoutMs = request.timeoutMs or self._definition.options.timeoutMs
  request.stdin = options.stdin ~= nil
  local limit = options.maxOutputBytes or Capture.DEFAULT_LIMIT
  local captures = { Capture.new(limit), Capture.new(limit) }
  local mostBytes = not options.onOutput and self._instance.mostOutputBytes
  local status = jobs.attend(self, request, {
    mostBytes = mostBytes and math.max(mostBytes, options.maxOutputBytes or 0) or nil,
    onStart = options.stdin and function(job)
      return tasks.spawn(function()
        jobs.input(self, job, options.stdin, true)
      end)
    end,
    onData = function(chunk, stream)
      captures[stream]:add(chunk)
      if options.onOutput then
        options.onOutput(chunk, jobs.STREAM_NAMES[stream])
      end
    end,
  })
  return Capture.complete(status, captures[1], captures[2])
end

---@class moonbox.SpawnOptions: moonbox.CommandOptions
---@field stdin? boolean Keeps the input open for `write`.

local spawnRules = jobs.rules { stdin = "boolean" }

---Starts a process that outlives this caller.
---@param options moonbox.SpawnOptions|string
---@return moonbox.Process
function Sandbox:spawn(options)
  options = type(options) == "string" and { command = options }
    or schema.options(options, spawnRules, "sb:spawn")
  ---@cast options moonbox.SpawnOptions
  self:_require("backgroundProcesses", "a background process")
  local request = jobs.request(self, options)
  request.stdin = options.stdin
  local channel, started = transport.begin(self, "spawn", request)
  return require("moonbox.sandbox.process").new(self, started, channel)
end

---@class moonbox.ReadOptions
---@field stdoutOffset? integer
---@field stderrOffset? integer
---@field follow? boolean With false, `read` ends where the journal ends now.

local processRules =
  { stdoutOffset = schema.integer(0), stderrOffset = schema.integer(0), follow = "boolean" }

---A process that any caller started. Its output is read from the journal, from the given offsets.
---@param id string|integer
---@param options? moonbox.ReadOptions
---@return moonbox.Process
function Sandbox:process(id, options)
  options = schema.options(options, processRules, "sb:process")
  self:_require("backgroundProcesses", "a background process")
  local job = tostring(id):find "^%d+$" and math.tointeger(tonumber(id))
  if not job then
    errors.raise("not_found", ("the sandbox has no process %s"):format(id), "`moonbox ps` lists them")
  end
  return require("moonbox.sandbox.process").new(
    self,
    transport.call(self, "jobs", { job = job }),
    nil,
    options
  )
end

---@class moonbox.ProcessInfo: moonbox.ExitStatus
---@field id string
---@field pid integer
---@field state "running"|"exited"|"lost"
---@field command string
---@field startedAt integer Milliseconds since 1970.
---@field endedAt? integer

---@return moonbox.ProcessInfo[]
function Sandbox:processes()
  self:_require("backgroundProcesses", "listing processes")
  local list = {}
  for index, fields in ipairs(transport.collect(self, "jobs")) do
    local info = jobs.status(fields) --[[@as moonbox.ProcessInfo]]
    info.id, info.pid = tostring(fields.job), fields.pid
    info.state = ({ [0] = "running", "exited" })[fields.state] or "lost"
    info.command = fields.command or require("moonbox.shell").join(fields.argv or {})
    info.startedAt, info.endedAt = fields.startedAt, fields.endedAt ~= 0 and fields.endedAt or nil
    list[index] = info
  end
  return list
end

local checkoutRules =
  { branch = schema.text, targetDir = schema.text, depth = schema.positive, timeoutMs = schema.positive }

---Clones a repository with the sandbox's own git, and so under its network policy.
---@param url string
---@param options? { branch?: string, targetDir?: string, depth?: integer, timeoutMs?: integer }
---@return { targetDir: string }
function Sandbox:gitCheckout(url, options)
  schema.check(url, schema.text, { subject = "the URL of sb:gitCheckout" })
  options = schema.options(options, checkoutRules, "sb:gitCheckout")
  local name = url:gsub("[?#].*", ""):gsub("/+$", ""):gsub("/?%.git$", ""):match "[^/:]*$"
  local target = self:resolvePath(options.targetDir or (name:find "[^.]" and name or "repository"))
  local argv = { "git", "clone", "--quiet" }
  argv[#argv + 1] = options.branch and "--branch=" .. options.branch
  argv[#argv + 1] = options.depth and ("--depth=%d"):format(options.depth)
  tables.append(argv, { "--", url, target })
  local result = self:run { argv = argv, env = { GIT_TERMINAL_PROMPT = "0" }, timeoutMs = options.timeoutMs }
  if result.exitCode ~= 0 then
    local said = result.timedOut and "it timed out" or result.stderr:sub(-2000):match "^%s*(.-)%s*$"
    local message = ("cannot clone %s: %s"):format(url, said):gsub("://[^/@%s]+@", "://***@")
    errors.raise(result.timedOut and "timeout" or "exec_failed", message)
  end
  return { targetDir = target }
end
