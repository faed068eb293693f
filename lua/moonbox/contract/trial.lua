---What a case is given: sandboxes, and ways to say what must hold.
local core = require "moonbox.core.task"
local errors = require "moonbox.errors"
local identity = require "moonbox.identity"
local system = require "moonbox.core.system"

---@class moonbox.ContractTrial
---@field provider moonbox.Provider
---@field sandbox moonbox.Sandbox Shared with other cases.
---@field folder string An empty folder in that sandbox.
---@field owned moonbox.ContractCharge[]
---@field skipped? string
---@field private suite moonbox.ContractSuite
local Trial = {}

local SHOWN_BYTES = 80

---@param key string
function Trial:__index(key)
  if key == "sandbox" then
    return self.suite:sandbox()
  elseif key == "folder" then
    local folder = self.sandbox:resolvePath("case-" .. system.randomHex(8))
    self.sandbox:makeDir(folder)
    self.folder = folder
    return folder
  end
  return Trial[key]
end

---@param suite moonbox.ContractSuite
---@return moonbox.ContractTrial
function Trial.new(suite)
  return setmetatable({ suite = suite, provider = suite.base.provider, owned = {} }, Trial)
end

---A definition on the provider under test.
---@param fields? moonbox.DefinitionFields
---@param options? moonbox.Options
---@return moonbox.Definition
function Trial:define(fields, options)
  return self.suite:define(fields, options)
end

---An unused id. A sandbox that gets it is destroyed after the case.
---@param definition moonbox.Definition
---@return string
function Trial:newId(definition)
  local id = identity.fresh(definition)
  self.suite.own(self.owned, definition, id)
  return id
end

---The same for a session's name.
---@param definition moonbox.Definition
---@return string
function Trial:newSession(definition)
  local name = system.randomHex(12)
  self.suite.own(self.owned, definition, identity.forSession(definition, name))
  return name
end

---A sandbox for this case alone.
---@param definition? moonbox.Definition
---@return moonbox.Sandbox
function Trial:create(definition)
  definition = definition or self:define()
  return definition:create { id = self:newId(definition) }
end

---Runs a command in the case's folder.
---@param options moonbox.RunOptions|string
---@return moonbox.RunResult
function Trial:run(options)
  options = type(options) == "string" and { command = options } or options
  options.workingDirectory = options.workingDirectory or self.folder
  return self.sandbox:run(options --[[@as moonbox.RunOptions]])
end

---The stdout of a command that must succeed.
---@param options moonbox.RunOptions|string
---@return string
function Trial:output(options)
  local result = self:run(options)
  self:same(0, result.exitCode, ("the exit code (stderr has %q)"):format(result.stderr:sub(1, 200)))
  return result.stdout
end

---@param reason string
function Trial:skip(reason)
  self.skipped = reason
  error(reason, 0)
end

---Skips the case unless the sandbox has this program.
---@param program string
function Trial:needsProgram(program)
  if self:run("command -v " .. program).exitCode ~= 0 then
    self:skip("the sandbox has no " .. program)
  end
end

---@param value any
---@return string
local function show(value)
  local text = identity.canonical(value):gsub("\\\n", "\\n"):gsub("[\128-\255]", function(byte)
    return ("\\x%02x"):format(byte:byte())
  end)
  local size = type(value) == "string" and (" (%d bytes)"):format(#value) or ""
  return #text > SHOWN_BYTES and text:sub(1, SHOWN_BYTES) .. "..." .. size or text
end

---@param expected any
---@param actual any
---@param what string
function Trial.same(_, expected, actual, what)
  local tables = type(expected) == "table" and type(actual) == "table"
  if expected ~= actual and not (tables and identity.canonical(expected) == identity.canonical(actual)) then
    error(("%s should be %s, but is %s"):format(what, show(expected), show(actual)), 0)
  end
end

---@param condition any
---@param problem string
function Trial.check(_, condition, problem)
  return condition or error(problem, 0)
end

---Calls `body`, which must raise a failure with this code.
---@param code moonbox.ErrorCode
---@param what string
---@param body function
---@return moonbox.Error
function Trial.fails(_, code, what, body, ...)
  local ok, failure = pcall(body, ...)
  if ok then
    error(("%s should fail with %s, but succeeds"):format(what, code), 0)
  elseif errors.is(failure) and failure.signal then
    error(failure)
  elseif not errors.is(failure, code) then
    error(("%s should fail with %s, but gives: %s"):format(what, code, failure), 0)
  end
  return failure
end

---Waits until `probe` gives a true value.
---@generic T
---@param what string Completes "gave up waiting until ...".
---@param probe fun(): T?
---@return T
function Trial:eventually(what, probe)
  local deadline = core.now() + self.suite.patienceMs / 4
  return require("moonbox.tasks").poll(function()
    return probe() or core.now() > deadline and error("gave up waiting until " .. what, 0)
  end)
end

---The number that a command has written to a file, once it has.
---@param path string
---@param sandbox? moonbox.Sandbox
---@return string
function Trial:awaitNumber(path, sandbox)
  return self:eventually(path .. " is written", function()
    return ((sandbox or self.sandbox):readFile(path) or ""):match "^(%d+)\n"
  end)
end

---@param pid string
---@return boolean
function Trial:isAlive(pid)
  local probe = ("cat /proc/%s/stat || { kill -0 %s && echo ') R'; }"):format(pid, pid)
  local state = self:run(probe).stdout:match "^.*%) (%a)"
  return state ~= nil and state ~= "Z"
end

---Reads a process's output up to and with `ending`, or all of it.
---@param process moonbox.Process
---@param ending? string
---@return string
function Trial.read(_, process, ending)
  local text = ""
  while not (ending and text:find(ending, 1, true)) do
    local chunk = process:read()
    if not chunk then
      return ending and error(("the output ended as %s, without %s"):format(show(text), show(ending)), 0)
        or text
    end
    text = text .. chunk
  end
  return text
end

---Each byte value once.
---@return string
function Trial.allBytes()
  local codes = {}
  for code = 0, 255 do
    codes[code + 1] = code
  end
  return string.char(table.unpack(codes))
end

return Trial
