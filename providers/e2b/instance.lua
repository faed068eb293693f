---What moonbox can do with one E2B sandbox.
local Process = require "moonbox.providers.e2b.process"
local moonbox = require "moonbox"
local tasks = require "moonbox.tasks"

local instances = {}

---Prints who could not have the folder.
local TRY_WORKSPACE = [[mkdir -p /workspace 2>/dev/null && [ -w /workspace ] || echo "$(id -u):$(id -g)"]]
local GIVE_WORKSPACE = [[mkdir -p /workspace && chown "$OWNER" /workspace]]

---@param machine moonbox.e2b.Machine
---@param command string
---@param options moonbox.ExecOptions
---@return moonbox.ExecResult
local function exec(machine, command, options)
  options.stdin = options.stdin ~= "" and options.stdin or nil -- closing it would take a request
  local process <close> = Process.start(machine, command, options)
  local changed = require("moonbox.core.task").event()
  local reading <close> = tasks.spawn(function()
    for chunk, stream in process.read, process do
      options.onOutput(chunk, stream --[[@as "stdout"]])
    end
    return process:wait()
  end, changed)
  local feeding <close> = options.stdin
    and tasks.spawn(function()
      process:write(options.stdin)
      process:closeStdin()
    end, changed)
  -- Input fails where the command has ended without reading it. Otherwise it would wait for ever.
  while not reading.done do
    if not changed:wait(feeding and feeding.failure and 2000 or nil) and feeding then
      feeding.failure.reason = "cut"
      error(feeding.failure, 0)
    end
  end
  return reading:join()
end

---@param machine moonbox.e2b.Machine
---@param path string
---@param options { user?: string }
---@param request table
---@return string?
local function transfer(machine, path, options, request)
  request.path, request.query = "/files", { path = path, username = options.user }
  request.repeatable = true
  return machine:ask("bytes", request)
end

---@param machine moonbox.e2b.Machine
---@return moonbox.Instance
function instances.new(machine)
  return {
    exec = function(command, options)
      return exec(machine, command, options)
    end,
    spawn = function(command, options)
      return Process.start(machine, command, options)
    end,
    readFile = function(path, options)
      return transfer(machine, path, options, { action = "cannot read " .. path, tolerate = { 404 } })
    end,
    writeFile = function(path, bytes, options)
      local form = { { name = "file", filename = "file", bytes = bytes } } -- older templates take only a form
      transfer(machine, path, options, { action = "cannot write " .. path, form = form })
    end,
    setFollowing = function(following)
      machine.following = following
    end,
    exposePort = function(port)
      return machine:expose(port)
    end,
    stop = function()
      machine:pause(false)
    end,
    pause = function()
      machine:pause(true)
    end,
    resume = function()
      machine:connect()
    end,
    snapshot = function()
      machine:connect()
      local request = { json = { memory = false }, action = "cannot take a snapshot", repeatable = false }
      return tasks.shielded(machine.call, machine, "/snapshots", request).snapshotID
    end,
    raw = function()
      return { sandboxID = machine.remote.key, api = machine.control.client }
    end,
  }
end

---E2B's templates have no /workspace, and their user cannot make it.
---@param instance moonbox.Instance
---@param user? string
function instances.makeWorkspace(instance, user)
  ---@param script string
  ---@param options table
  ---@return string said
  ---@return integer? exitCode
  local function run(script, options)
    local said = ""
    options.cwd = "/"
    function options.onOutput(chunk)
      said = (said .. chunk):sub(1, 200)
    end
    local exitCode = instance.exec(script, options).exitCode
    return said, exitCode
  end
  local owner = run(TRY_WORKSPACE, { env = {}, user = user }):match "%d+:%d+"
  if owner then
    local said, exitCode = run(GIVE_WORKSPACE, { env = { OWNER = owner }, user = "root" })
    if exitCode ~= 0 then
      moonbox.errors.raise("io_failed", "cannot make /workspace: " .. said)
    end
  end
end

return instances
