---One command, from its start through the plugin's exec or spawn to its exit status.
local Input = require "moonbox.emulation.input"
local core = require "moonbox.core.task"
local errors = require "moonbox.errors"
local launch = require "moonbox.emulation.launch"
local system = require "moonbox.core.system"
local tasks = require "moonbox.tasks"

---What a plugin's `spawn` returns.
---@class moonbox.PluginProcess
---@field read fun(self: moonbox.PluginProcess): string?, "stdout"|"stderr"? Nil at the end.
---@field write fun(self: moonbox.PluginProcess, bytes: string)
---@field closeStdin fun(self: moonbox.PluginProcess)
---@field resize? fun(self: moonbox.PluginProcess, cols: integer, rows: integer)
---@field wait fun(self: moonbox.PluginProcess): moonbox.ExecResult

---@class moonbox.emulation.Job
---@field plugin moonbox.emulation.Plugin
---@field request table
---@field token string
---@field input moonbox.emulation.Input
---@field description table As the guest describes a job.
---@field changed moonbox.core.Event Woken when it starts, and when it ends.
---@field task moonbox.Task
---@field process? moonbox.PluginProcess
---@field journal? moonbox.emulation.Journal
---@field private reports table<string, integer>
---@field private flushed boolean[] By stream: all of the command's own output has come. One may lag far behind.
---@field sent table<integer, true> The signals that it was sent.
---@field private settled? boolean The plugin's call has returned.
---@field private killing integer How many tasks are ending its processes.
local Job = {}
Job.__index = Job

local RUNNING, EXITED = 0, 1
local SIGKILL, SIGTERM = 9, 15
local BACKSTOP_MS = 5000
local LAST_OUTPUT_MS = 2000
local LINGER_MS = 100

local explained = { cancelled = true, authentication = true, not_running = true }
local startProblems = { ENOENT = "No such file or directory", EACCES = "Permission denied" }

---@param plugin moonbox.emulation.Plugin
---@param id integer
---@param request table
---@param onData fun(chunk: string, stream: integer)
---@return moonbox.emulation.Job
function Job.start(plugin, id, request, onData)
  local self = setmetatable({
    plugin = plugin,
    request = request,
    token = plugin.token(),
    input = Input.new(request.stdin or request.cols ~= nil),
    description = {
      job = id,
      state = RUNNING,
      command = request.command,
      argv = request.argv,
      startedAt = system.time(),
    },
    changed = core.event(),
    reports = {},
    flushed = {},
    sent = {},
    killing = 0,
  }, Job)
  self.task = tasks.spawn(function()
    local _ <close> = tasks.defer(function()
      self.input:close()
      self.description.state, self.description.endedAt = EXITED, system.time()
    end)
    self:conclude(self:supervise(onData))
  end, self.changed)
  return self
end

---Sends input beside the calling task. A command that ends without reading breaks the pipe. One that
---goes on must not wait for ever.
---@package
---@param send fun()
---@return moonbox.Task
function Job:feed(send)
  local running = core.current()
  return tasks.spawn(function()
    local ok, failure = pcall(send)
    if not ok and not errors.is(failure, "cancelled") then
      core.sleep(LAST_OUTPUT_MS)
      return self:status() or running:cancel(failure)
    end
  end)
end

---@package
---@param options table
---@param onData fun(chunk: string, stream: integer)
---@return moonbox.ExecResult
function Job:runSpawned(options, onData)
  local plugin = self.plugin
  local command, env = launch.script(self.request, self.token, "given", true)
  options.env = env
  options.stdin = self.request.stdin or self.request.cols ~= nil
  options.pty = self.request.cols and { cols = self.request.cols, rows = self.request.rows }
  local process = plugin:guard("spawn", plugin.instance.spawn, command, options)
  for _, method in ipairs { "read", "write", "closeStdin", "wait", options.pty and "resize" } do
    if type(process) ~= "table" or not process[method] then
      plugin:blame("spawn", "must return a process with the method " .. method)
    end
  end
  self.process = process
  self.changed:wake()
  local _ <close> = type(process.close) == "function" and tasks.defer(function()
    process:close()
  end)
  local _ <close> = options.stdin
    and self:feed(function()
      local _ <close> = self.input
      self.input:feedProcess(process)
    end)
  while true do
    local chunk, name = plugin:guard("spawn", process.read, process)
    if not chunk then
      return plugin:checkStatus("spawn", (plugin:guard("spawn", process.wait, process)))
    end
    onData(chunk, plugin:checkOutput("spawn", chunk, name))
  end
end

---@package
---@param onData fun(chunk: string, stream: integer)
---@return moonbox.ExecResult
function Job:run(onData)
  local request, plugin = self.request, self.plugin
  local options = { cwd = request.directory, user = request.user }
  options.timeoutMs = request.timeoutMs and request.timeoutMs + 2 * BACKSTOP_MS
  local complete = (request.transient or not plugin.instance.spawn)
    and not request.cols
    and self.input:gather()
  if not complete and plugin.instance.spawn then
    return self:runSpawned(options, onData)
  end
  -- While an exec that blocks is running, nothing can be sent after it.
  local input = complete and "given"
    or (plugin.streams or not plugin:blocks()) and "fed"
    or self.input:hasBegun() and "given"
    or "shut"
  local command, env = launch.script(request, self.token, input, plugin.streams)
  options.env = env
  options.stdin = input == "given" and request.stdin and self.input:takeAll() or nil
  local _ <close> = input == "fed" and self:feed(function()
    self.input:feedPipe(self)
  end)
  return plugin:exec(command, options, onData)
end

---What the command's shell gave for it, once that is known.
---@package
---@return integer?
function Job:status()
  return self.reports.exit or self.reports.signal
end

---Waits for the plugin's call. One that outlasts the command is left to drain what still comes.
---@package
---@param onData fun(chunk: string, stream: integer)
---@return moonbox.ExecResult
function Job:await(onData)
  local abandoned, delivering = false, 0
  local call = tasks.spawn(function()
    return self:run(function(chunk, stream)
      if not abandoned then
        delivering = delivering + 1
        onData(chunk, stream)
        delivering = delivering - 1
        self.changed:wake()
      end
    end)
  end, self.changed)
  local _ <close> = tasks.defer(function()
    local _ <close> = not abandoned and call
  end)
  local deadline
  while not call.done do
    deadline = deadline
      or self.flushed[1] and self.flushed[2] and self:status() and core.now() + LINGER_MS
      or nil
    if deadline and core.now() >= deadline and delivering == 0 then
      abandoned = true
      return { exitCode = self:status() }
    end
    self.changed:wait(deadline and LINGER_MS)
  end
  return call:join()
end

---@package
---@param onData fun(chunk: string, stream: integer)
---@return moonbox.ExecResult|moonbox.Error outcome
---@return boolean raised
function Job:supervise(onData)
  local filters = {}
  for stream = 1, 2 do
    filters[stream] = launch.filter(self.token, function(kind, number)
      self.reports[kind], self.flushed[stream] = number, self.flushed[stream] or kind == "flushed"
      self.description.pid = self.reports.started or self.description.pid
      self.changed:wake()
    end)
  end
  ---@param chunk string
  ---@param stream integer
  local function deliver(chunk, stream)
    return chunk ~= "" and onData(chunk, stream)
  end
  local _ <close> = self.request.timeoutMs
    and tasks.spawn(function()
      -- A terminal has no timer of its own, and any other command can do away with its timer.
      core.sleep(self.request.timeoutMs + (self.request.cols and 0 or BACKSTOP_MS))
      self.description.timedOut = not self:status()
      tasks.spawn(function()
        self:terminate(0)
      end)
    end)
  local ok, outcome = pcall(self.await, self, function(chunk, stream)
    deliver(filters[stream](chunk), stream)
  end)
  self.settled = true
  self.changed:wake()
  for stream, filter in ipairs(filters) do
    deliver(filter(nil), stream)
  end
  while self.killing > 0 and not errors.is(outcome, "cancelled") do
    self.changed:wait()
  end
  return outcome, not ok
end

---Whether the working directory cannot be the cause. Looking at it might wake a paused sandbox.
---@param outcome any
---@return boolean
local function isExplained(outcome)
  return errors.is(outcome)
    and (outcome.transient or outcome.reason == "cut" or explained[outcome.code] or false)
end

---Each plugin fails in its own way where the working directory is missing, or the sandbox is.
---@package
---@param raised boolean The plugin has given a reason of its own.
function Job:checkDirectory(raised)
  local directory = self.request.directory
  local action = "cannot enter the working directory " .. directory
  local script = [[exec stat -c '' "$1/."]]
  local ok, failure =
    pcall(self.plugin.sh, self.plugin, { script, directory, action = action, user = self.request.user })
  ---@cast failure any
  if not ok and (failure.reason and failure.message:sub(1, #action) == action or not raised) then
    error(failure)
  end
end

---@package
---@param outcome any
---@param raised boolean
function Job:conclude(outcome, raised)
  local description, reports = self.description, self.reports
  for reason, cause in pairs(startProblems) do
    if reports[reason] then
      errors.raise("exec_failed", ("cannot run %s: %s"):format(self.request.argv[1], cause), nil, reason)
    end
  end
  local status = self:status()
  if description.timedOut or reports.timedOut or (not raised and outcome.timedOut) then
    description.timedOut, description.signal = true, status and status > 128 and status - 128 or nil
    return
  elseif not status and (raised or outcome.exitCode ~= 0) and not isExplained(outcome) then
    self:checkDirectory(raised)
  end
  if raised then
    error(outcome, 0)
  elseif status and outcome.exitCode and outcome.exitCode ~= status then
    self.plugin:blame(
      "exec",
      ("returned exitCode %d for a command that gave %d"):format(outcome.exitCode, status)
    )
  elseif status and status > 128 and (reports.signal or self.sent[status - 128]) then
    description.signal = status - 128 -- shells pass over SIGINT and SIGPIPE in silence
  else
    description.exitCode, description.signal =
      status or outcome.exitCode, not status and outcome.signal or nil
  end
end

---Tries again while the command may be on its way to the sandbox.
---@package
---@param attempt fun(): boolean
function Job:reach(attempt)
  self.killing = self.killing + 1
  local _ <close> = tasks.defer(function()
    self.killing = self.killing - 1
    self.changed:wake()
  end)
  local deadline, pause = core.now() + BACKSTOP_MS, 10
  while not (attempt() or self.settled) and core.now() < deadline do
    self.changed:wait(pause)
    pause = pause * 2
  end
end

---@param signal integer
function Job:signal(signal)
  self.sent[signal] = true
  self:reach(function()
    return require("moonbox.emulation.kill").signal(self, signal)
  end)
end

---Ends all of its processes.
---@param graceMs integer
function Job:terminate(graceMs)
  self.sent[SIGTERM], self.sent[SIGKILL] = true, true
  self:reach(function()
    return require("moonbox.emulation.kill").terminate(self, graceMs)
  end)
end

return Job
