---Starts runner.mjs, which loads a package of ComputeSDK and serves it until this process ends.
local moonbox = require "moonbox"
local paths = require "moonbox.paths"
local shell = require "moonbox.shell"

---@class moonbox.computesdk.Choice
---@field service string The package's name, less its scope.
---@field packages string The folder whose node_modules has it.

---@class moonbox.computesdk.Runner
---@field choice moonbox.computesdk.Choice
---@field env table<string, string>
---@field client moonbox.api.Client
---@field private turn moonbox.Mutex
---@field process? moonbox.HostProcess
---@field private path? string
local Runner = {}
Runner.__index = Runner

---@type table<string, moonbox.computesdk.Runner>
local runners = {}

---@param failure moonbox.api.Failure
local function explain(failure)
  local data = type(failure.data) == "table" and failure.data or {}
  failure.untouched = data.untouched == true
  if data.isGuess then -- the status is the runner's, and none of the service's
    failure.message = failure.message:gsub(" answered %d+", " failed", 1)
  end
end

---@param choice moonbox.computesdk.Choice
---@param env table<string, string>
---@return moonbox.computesdk.Runner
function Runner.of(choice, env)
  local key = require("moonbox.identity").canonical { choice.service, choice.packages, env }
  if not runners[key] then
    local runner =
      setmetatable({ choice = choice, env = env, turn = require("moonbox.tasks").mutex() }, Runner)
    runner.client = moonbox.api.client {
      name = "@computesdk/" .. choice.service,
      url = "http://localhost",
      loginHint = ("set the variables that @computesdk/%s takes its credentials from"):format(choice.service),
      explain = explain,
      transport = function()
        return { unixSocket = runner:socket() }
      end,
    }
    runners[key] = runner
  end
  return runners[key]
end

---@return moonbox.HostProcess
function Runner:spawn()
  local ok, process = pcall(moonbox.process.spawn, {
    argv = { "node", paths.installed "computesdk-runner.mjs", self.choice.service, self.choice.packages },
    cwd = "/", -- some SDKs read a .env in their folder
    env = self.env,
    inheritEnv = false,
  })
  return ok and process
    or error(
      moonbox.errors.new(
        "provider_misconfigured",
        "the provider computesdk needs Node.js: " .. (process --[[@as table]]).message,
        "install Node.js 22 or later, and then: " .. self:installCommand()
      )
    )
end

---@return string
function Runner:installCommand()
  return shell.join {
    "npm",
    "install",
    "--prefix",
    self.choice.packages,
    "@computesdk/" .. self.choice.service,
  }
end

---Starts the program unless it runs.
---@return string path
function Runner:socket()
  local _ <close> = self.turn:hold()
  if not (self.path and require("moonbox.core.fs").stat("/proc/" .. self.process.pid)) then
    self.path, self.process = nil, self:spawn()
    local line = moonbox.api.lines(self.process)()
    local hello = line and moonbox.json.decode(line)
      or { problem = "Node.js has ended: " .. (self.process.stderr:read() or ""):sub(1, 500) }
    if hello.problem then
      local hint = hello.isMissing and "install it: " .. self:installCommand() or nil
      moonbox.errors.raise("provider_misconfigured", hello.problem, hint)
    end
    self.path = hello.socket
  end
  return self.path
end

return Runner
