---Processes of the host, for scripts and plugins. Nothing here is sandboxed.
local Capture = require "moonbox.capture"
local child = require "moonbox.core.child"
local errors = require "moonbox.errors"
local schema = require "moonbox.schema"
local streams = require "moonbox.core.stream"
local system = require "moonbox.core.system"
local tables = require "moonbox.tables"
local tasks = require "moonbox.tasks"

---@class moonbox.process
local process = {}

local SIGKILL = 9
local OUTPUT_GRACE_MS = 100

---@class moonbox.HostCommand
---@field argv? string[]
---@field command? string Runs in `/bin/sh -c`.
---@field cwd? string
---@field env? table<string, string> Added to the host's environment.
---@field inheritEnv? boolean With false, `env` is the whole environment.

---It is also a byte stream on its input and output, which a plugin's `connect()` can return.
---@class moonbox.HostProcess
---@field pid integer
---@field stdin moonbox.core.Stream
---@field stdout moonbox.core.Stream
---@field stderr moonbox.core.Stream
---@field private child moonbox.core.Child
local HostProcess = {}
HostProcess.__index = HostProcess

---@param extra table<string, moonbox.Rule>
---@return table<string, moonbox.Rule>
local function rules(extra)
  extra.argv, extra.command, extra.cwd = schema.list "string", "string", schema.text
  extra.env, extra.inheritEnv = schema.environment, "boolean"
  return extra
end

---@param options moonbox.HostCommand
---@return string[]?
local function environment(options)
  if not options.env and options.inheritEnv ~= false then
    return nil
  end
  local inherited, list = options.inheritEnv == false and {} or system.environment(), {}
  for name, value in pairs(tables.copy(inherited, options.env)) do
    list[#list + 1] = name .. "=" .. value
  end
  return list
end

---@param options moonbox.HostCommand
---@return moonbox.HostProcess
local function start(options)
  if (options.command == nil) == (options.argv == nil) or (options.argv and #options.argv == 0) then
    errors.raise("invalid_options", "give either command, or argv with at least one item")
  end
  local childIn <close>, stdin = streams.pipe()
  local stdout, childOut <close> = streams.pipe()
  local stderr, childErr <close> = streams.pipe()
  local started = child.spawn {
    argv = options.argv or { "/bin/sh", "-c", options.command },
    cwd = options.cwd,
    env = environment(options),
    streams = { childIn, childOut, childErr },
  }
  return setmetatable(
    { child = started, pid = started:pid(), stdin = stdin, stdout = stdout, stderr = stderr },
    HostProcess
  )
end

local spawnRules = rules {}

---Starts a process in a session of its own, with pipes to it.
---@param options moonbox.HostCommand
---@return moonbox.HostProcess
function process.spawn(options)
  return start(schema.options(options, spawnRules, "moonbox.process.spawn"))
end

---@param size? integer
---@return string? # The next bytes of its output, or nil at the end.
function HostProcess:read(size)
  return self.stdout:read(size)
end

---@param bytes string
function HostProcess:write(bytes)
  self.stdin:write(bytes)
end

---Closes the pipes. The process is left to notice.
function HostProcess:close()
  self.stdin:close()
  self.stdout:close()
  self.stderr:close()
end

HostProcess.__close = HostProcess.close

---@return { exitCode?: integer, signal?: integer }
function HostProcess:wait()
  return self.child:wait()
end

---Signals the process and its group.
---@param signal? integer|string Default "KILL".
function HostProcess:kill(signal)
  self.child:signal(signal and require("moonbox.signal").number(signal) or SIGKILL, true)
end

---@class moonbox.HostRunOptions: moonbox.HostCommand
---@field stdin? string
---@field timeoutMs? integer
---@field onOutput? fun(chunk: string, stream: "stdout"|"stderr")
---@field maxOutputBytes? integer

local runRules = rules {
  stdin = "string",
  timeoutMs = schema.positive,
  onOutput = "function",
  maxOutputBytes = schema.positive,
}

---@param running moonbox.HostProcess
---@param options moonbox.HostRunOptions
---@param captures table<string, moonbox.Capture>
---@return moonbox.Task
local function collectOutput(running, options, captures)
  local pumps = {}
  for name, capture in pairs(captures) do
    pumps[#pumps + 1] = function()
      for chunk in running[name]:chunks() do
        capture:add(chunk)
        if options.onOutput then
          options.onOutput(chunk, name)
        end
      end
    end
  end
  return tasks.spawn(function()
    local _ <close> = tasks.defer(function(failure)
      if failure then
        running:kill()
      end
    end)
    tasks.all(pumps)
  end)
end

---Runs a process to its end. A timeout or a cancellation kills its group.
---@param options moonbox.HostRunOptions
---@return moonbox.RunResult
function process.run(options)
  options = schema.options(options, runRules, "moonbox.process.run")
  local running <close> = start(options)
  local limit = options.maxOutputBytes or Capture.DEFAULT_LIMIT
  local captures = { stdout = Capture.new(limit), stderr = Capture.new(limit) }
  local output <close> = collectOutput(running, options, captures)
  local _ <close> = tasks.spawn(function()
    local stdin <close> = running.stdin
    stdin:write(options.stdin or "")
  end)
  local ok, result = pcall(tasks.within, options.timeoutMs, "waiting for the process", function()
    return running:wait()
  end)
  if not ok then
    running:kill()
    result = errors.is(result, "timeout") and { signal = running:wait().signal } or error(result, 0)
  end
  result.timedOut = not ok
  -- What the process left behind may hold its pipes open for ever.
  local _ <close> = tasks.spawn(function()
    require("moonbox.core.task").sleep(OUTPUT_GRACE_MS)
    running.stdout:truncate()
    running.stderr:truncate()
  end)
  output:join()
  return Capture.complete(result, captures.stdout, captures.stderr)
end

return process
