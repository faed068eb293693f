---The options that `run` and `shell` share.
local arguments = require "moonbox.cli.arguments"
local paths = require "moonbox.paths"
local tables = require "moonbox.tables"

local command = {}

---Adds those that stand in for a definition.
---@param own moonbox.CliOption[]
---@return moonbox.CliOption[]
function command.sandboxOptions(own)
  local shared = {
    { long = "allow", value = "HOST", repeats = true, help = "let the sandbox reach a host" },
    {
      long = "mount",
      value = "SRC:DST[:MODE]",
      repeats = true,
      help = "mount a folder of the host: ro, rw or overlay",
    },
    { long = "workspace", value = "DIR", help = "copy a folder of the host into a new sandbox" },
    { long = "image", value = "IMAGE", help = "the image of a new sandbox" },
  }
  return tables.append(own, shared)
end

---@param own moonbox.CliOption[]
---@return moonbox.CliOption[]
function command.options(own)
  local shared = {
    { long = "env", short = "e", value = "K=V", repeats = true, help = "set a variable" },
    { long = "workdir", short = "w", value = "DIR", help = "start in this folder of the sandbox" },
    { long = "user", short = "u", value = "NAME", help = "run as this user, such as root" },
  }
  return command.sandboxOptions(tables.append(own, shared))
end

---@param options table
---@param onTerminal? boolean
---@return moonbox.CommandOptions
function command.fromOptions(options, onTerminal)
  local made = { env = {}, workingDirectory = options.workdir, user = options.user }
  if onTerminal then
    local cols, rows = require("moonbox.core.terminal").size()
    made.pty, made.env.TERM = { cols = cols, rows = rows }, paths.variable "TERM" or "xterm"
  end
  for _, text in ipairs(options.env or {}) do
    local name, value = text:match "^([^=]+)=(.*)$"
    if not name then
      arguments.misuse(
        ("-e %s is not K=V"):format(text),
        ('to pass on a variable of the host, write -e %s="$%s"'):format(text, text)
      )
    end
    made.env[name] = value
  end
  made.timeoutMs = arguments.timeout(options)
  return made
end

return command
