---Advice for a command that the host has and the sandbox lacks.
local fs = require "moonbox.core.fs"
local paths = require "moonbox.paths"
local programs = require "moonbox.host.programs"
local shell = require "moonbox.shell"

local missing = {}

---@param sandbox moonbox.Sandbox
---@param program string
---@return string?
function missing.hint(sandbox, program)
  local path = sandbox.capabilities.isolation and programs.find(program)
  local looked, inside = pcall(sandbox.stat, sandbox, path or "")
  if not path or (looked and inside) then
    return nil
  elseif sandbox._instance.whyNotMountable then
    return ("the host has %s, but %s"):format(path, sandbox._instance.whyNotMountable)
  end
  -- The sandbox may have the name, as a link to a file that it lacks.
  local linked, link = pcall(sandbox.stat, sandbox, path, { follow = false })
  path = linked and link and fs.realPath(path) or path
  local folder = paths.split(paths.normalize(path))
  -- A toolchain needs what lies beside its programs, but a whole home must never be suggested.
  local toolchain = folder:match "^(/.+)/bin$" or folder:match "^(/.+)/shims$"
  local mounted = toolchain
      and toolchain ~= paths.variable "HOME"
      and not toolchain:find "/%.local$"
      and toolchain
    or folder
  return ("the host has %s, which the sandbox does not see; mount it with --mount %s and run it by that path"):format(
    path,
    shell.quote(mounted .. ":" .. mounted)
  )
end

---The system says "no such file" of a script whose interpreter is missing, too.
---@param sandbox moonbox.Sandbox
---@param path string
---@return string?
local function interpreterHint(sandbox, path)
  local ok, head = pcall(sandbox.readFile, sandbox, path, { maxBytes = 256 })
  local interpreter = ok and head and head:match "^#![ \t]*([^ \t\n]+)"
  if interpreter and interpreter:find "\r$" then
    return "its first line ends in CRLF: save it with LF line endings"
  end
  return interpreter and ("its first line names %s, which the sandbox lacks"):format(interpreter) or nil
end

---Advice for a program that was not found.
---@param sandbox moonbox.Sandbox
---@param program string
---@param workingDirectory? string
---@return string?
function missing.explain(sandbox, program, workingDirectory)
  local path = paths.resolve(program, sandbox:resolvePath(workingDirectory or "."))
  return program:find "/" and interpreterHint(sandbox, path)
    or missing.hint(sandbox, program)
    or program:find "%s" and "words after -- reach no shell: give shell text with -c"
    or nil
end

---After a shell has given status 127: looks at the first word of each command in the text.
---@param sandbox moonbox.Sandbox
---@param command string
function missing.adviseOn(sandbox, command)
  for word in (";" .. command:sub(1, 4096)):gmatch "[;&|(\n]%s*([%w_./+-]+)" do
    local hint = missing.hint(sandbox, word)
    if hint and sandbox:run({ argv = { "sh", "-c", 'command -v "$0"', word } }).exitCode ~= 0 then
      return require("moonbox.messages").say(hint)
    end
  end
end

return missing
