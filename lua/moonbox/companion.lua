---What the processes that run a definition's functions beside a sandbox have in common. Their real
---environment stays empty of secrets, since other processes can read it.
local paths = require "moonbox.paths"
local system = require "moonbox.core.system"

local companion = {}

---What the programs that the functions start may need. None of these is a secret.
local passedOn = { "PATH", "HOME", "LANG", "MOONBOX_HOME", "XDG_STATE_HOME", "XDG_CONFIG_HOME" }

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

return companion
