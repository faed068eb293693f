---What the processes beside a sandbox have in common: keeper, steward and tether.
local errors = require "moonbox.errors"
local paths = require "moonbox.paths"
local sockets = require "moonbox.core.socket"
local system = require "moonbox.core.system"

local companion = {}

local ACCEPT_AGAIN_MS = 50

---What the programs that the functions start may need. None of these is a secret.
local passedOn = { "PATH", "HOME", "LANG", "MOONBOX_HOME", "XDG_STATE_HOME", "XDG_CONFIG_HOME" }

---Starts one that runs a definition's functions. Its real environment stays empty of secrets, since
---other processes can read it.
---@param verb string
---@param input moonbox.core.Stream
---@param workingDirectory string
function companion.start(verb, input, workingDirectory)
  local env = {}
  for _, name in ipairs(passedOn) do
    local value = name == "MOONBOX_HOME" and paths.home() or paths.variable(name)
    env[#env + 1] = value and name .. "=" .. value
  end
  require("moonbox.core.child").spawn {
    argv = { system.executable(), verb },
    env = env,
    cwd = workingDirectory,
    streams = { input, false, false },
  }
end

---Makes Lua see a caller's environment in the place of the real one.
---@param environment table<string, string>
function companion.adoptEnvironment(environment)
  rawset(os, "getenv", function(name)
    return environment[name]
  end)
  rawset(system, "environment", function()
    return require("moonbox.tables").copy(environment)
  end)
end

---Loads a definition as the caller who sent `code` has loaded it.
---@param code { file: string, needsTrust: boolean, environment: table<string, string> }
---@return moonbox.Definition
function companion.loadDefinition(code)
  companion.adoptEnvironment(code.environment)
  require("moonbox.source").guard = code.needsTrust and require("moonbox.trust").guard(code.file) or nil
  return require("moonbox.definition").loadFile(code.file, true)
end

---Gives `attend` each connection that comes, for ever.
---@param listener moonbox.core.Stream
---@param attend fun(socket: moonbox.core.Stream)
function companion.accept(listener, attend)
  while true do
    local socket = errors.orNil(sockets.accept, listener)
    if socket then
      attend(socket)
    else -- out of descriptors
      require("moonbox.core.task").sleep(ACCEPT_AGAIN_MS)
    end
  end
end

return companion
