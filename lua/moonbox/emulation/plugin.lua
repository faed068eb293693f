---Calls an instance's own functions, checks what they give, and runs moonbox's scripts through them.
local errors = require "moonbox.errors"
local shell = require "moonbox.shell"
local system = require "moonbox.core.system"
local tasks = require "moonbox.tasks"

---@class moonbox.ExecOptions
---@field cwd string Absolute.
---@field env table<string, string> Added to the sandbox's own variables.
---@field stdin? string Without it the input is empty.
---@field timeoutMs? integer
---@field user? string
---@field onOutput fun(chunk: string, stream: "stdout"|"stderr")

---@class moonbox.ExecResult
---@field stdout? string Not needed where `onOutput` was given it.
---@field stderr? string
---@field exitCode? integer
---@field signal? integer
---@field timedOut? boolean
---@field truncated? boolean

---@class moonbox.emulation.Plugin
---@field name string
---@field instance moonbox.Instance
---@field streams boolean
---@field private blocking? boolean
---@field timeoutMs integer For one step of a file operation.
local Plugin = {}
Plugin.__index = Plugin

local STREAMS = { stdout = 1, stderr = 2 }
local MOST_SCRIPT_OUTPUT = 256 << 20

---@param sandbox moonbox.Sandbox
---@return moonbox.emulation.Plugin
function Plugin.new(sandbox)
  local definition = sandbox._definition
  return setmetatable({
    name = definition.providerName,
    instance = sandbox._instance,
    timeoutMs = definition.options.timeoutMs,
    streams = sandbox.capabilities.streamingExec or false,
  }, Plugin)
end

---A word that nothing in the sandbox can hold by chance.
---@return string
function Plugin.token()
  return system.randomHex(24)
end

---@param following boolean
function Plugin:setFollowing(following)
  if self.instance.setFollowing then
    self.instance.setFollowing(following)
  end
end

---@param operation string
---@param problem string
function Plugin:blame(operation, problem)
  errors.raise("provider_misconfigured", ("%s of the provider %s %s"):format(operation, self.name, problem))
end

---Calls a function of the plugin. A failure, raised or returned after nil, becomes a moonbox.Error.
---@param operation string
---@param body function
---@return any ...
function Plugin:guard(operation, body, ...)
  local ok, result, second = pcall(body, ...)
  if ok and (result or second == nil) then
    return result, second
  end
  local failure = select(ok and 2 or 1, result, second)
  error(
    errors.is(failure) and failure
      or errors.new(
        operation:find "File$" and "io_failed" or "unavailable",
        ("%s of the provider %s failed: %s"):format(operation, self.name, failure)
      )
  )
end

---@param operation string
---@param chunk any
---@param stream any
---@return integer stream
function Plugin:checkOutput(operation, chunk, stream)
  if type(chunk) ~= "string" or not STREAMS[stream] then
    self:blame(operation, 'must give output as a string and then "stdout" or "stderr"')
  end
  return STREAMS[stream]
end

---@param operation string
---@param result any
---@return moonbox.ExecResult
function Plugin:checkStatus(operation, result)
  if type(result) ~= "table" then
    self:blame(operation, ("must return a table with exitCode, not a %s"):format(type(result)))
  elseif result.exitCode == nil and result.signal == nil and not result.timedOut then
    self:blame(operation, "returned no exitCode")
  end
  for _, key in ipairs { "exitCode", "signal" } do
    local value = result[key]
    if value ~= nil and not (math.type(value) and math.tointeger(value)) then
      self:blame(
        operation,
        ("must return %s as a whole number, not the %s %s"):format(key, type(value), value)
      )
    end
    result[key] = value and math.tointeger(value)
  end
  return result
end

---All output reaches `onData` once, whether the plugin streams it or returns it.
---@param command string
---@param options table As moonbox.ExecOptions, less onOutput.
---@param onData fun(chunk: string, stream: integer)
---@return moonbox.ExecResult
function Plugin:exec(command, options, onData)
  local streamed = {}
  function options.onOutput(chunk, name)
    local stream = self:checkOutput("exec", chunk, name)
    if chunk ~= "" then
      streamed[name] = true
      onData(chunk, stream)
    end
  end
  local result = self:checkStatus("exec", (self:guard("exec", self.instance.exec, command, options)))
  if result.truncated and not next(streamed) then
    errors.raise(
      "io_failed",
      ("the command wrote more than exec of the provider %s can return"):format(self.name),
      "send the output to a file"
    )
  end
  for stream, name in ipairs { "stdout", "stderr" } do
    local output = not streamed[name] and result[name] or ""
    if type(output) ~= "string" then
      self:blame("exec", ("must return %s as a string, not a %s"):format(name, type(output)))
    elseif output ~= "" then
      onData(output, stream)
    end
  end
  return result
end

---@param operation "readFile"|"writeFile"
---@return any
function Plugin:transfer(operation, ...)
  local arguments = table.pack(...)
  return tasks.within(self.timeoutMs, ("in %s of the provider %s"):format(operation, self.name), function()
    return (self:guard(operation, self.instance[operation], table.unpack(arguments, 1, arguments.n)))
  end)
end

---How the tools of GNU and BusyBox, on glibc and musl, end their messages.
local reasons = {
  ["No such file or directory"] = "ENOENT",
  ["Not a directory"] = "ENOTDIR",
  ["Is a directory"] = "EISDIR",
  ["File exists"] = "EEXIST",
  ["Directory not empty"] = "ENOTEMPTY",
  ["Permission denied"] = "EACCES",
  ["Operation not permitted"] = "EPERM",
  ["Read-only file system"] = "EROFS",
  ["No space left on device"] = "ENOSPC",
  ["Invalid argument"] = "EINVAL",
  ["File name too long"] = "ENAMETOOLONG",
  ["Filename too long"] = "ENAMETOOLONG",
  ["Too many levels of symbolic links"] = "ELOOP",
  ["Symbolic link loop"] = "ELOOP",
}

local codes = { ENOENT = "not_found", EEXIST = "already_exists" }

---@param action string
---@param said string
---@return moonbox.Error
local function scriptFailure(action, said)
  local line = said:sub(-8192):match "^.*%S" or "it gave no reason"
  local cause = line:match "^.*: (.*)$"
  local reason = reasons[cause]
  return errors.new(
    codes[reason] or "io_failed",
    ("%s: %s"):format(action, reason and cause or line:gsub("^: ", "")),
    nil,
    reason
  )
end

---The last line proves that the script ran and that its output came whole.
local FRAME = [[
LC_ALL=C; export LC_ALL; unset CDPATH
fail() { printf ': %%s\n' "$1" >&2; exit 1; }
set -- %s
(
%s
) || exit
printf %%s %s]]

---@class moonbox.emulation.Script
---@field [integer] string The text for sh, and then its arguments.
---@field action string Starts the message of a failure, as in "cannot list /tmp".
---@field user? string
---@field stdin? string
---@field patient? boolean Has no time limit.

---Runs a script in one round trip, and returns its stdout. It can call `fail REASON`.
---@param script moonbox.emulation.Script
---@return string
function Plugin:sh(script)
  local token, output, size = Plugin.token(), { {}, {} }, 0
  local command = FRAME:format(shell.join(table.move(script, 2, #script, 1, {})), script[1], token)
  local limit = not script.patient and self.timeoutMs or nil
  local options = { cwd = "/", env = {}, user = script.user, stdin = script.stdin, timeoutMs = limit }
  local result = tasks.within(limit, ("in exec of the provider %s"):format(self.name), function()
    return self:exec(command, options, function(chunk, stream)
      size = size + #chunk
      if size > MOST_SCRIPT_OUTPUT then
        errors.raise("io_failed", ("%s: the answer is over 256 MiB"):format(script.action))
      end
      table.insert(output[stream], chunk)
    end)
  end)
  local stdout = table.concat(output[1])
  if result.timedOut then
    errors.raise("timeout", script.action .. ": it timed out")
  elseif stdout:sub(-#token) == token then
    return stdout:sub(1, -#token - 1)
  elseif result.exitCode == 0 then
    self:blame("exec", "must run its command in a POSIX shell, and return the exit code and stdout unchanged")
  end
  error(scriptFailure(script.action, table.concat(output[2])))
end

---Whether exec stops every other task while it runs, as one on io.popen does.
---@return boolean
function Plugin:blocks()
  if self.blocking == nil then
    local other = tasks.spawn(function() end)
    self:exec(":", { cwd = "/", env = {}, timeoutMs = self.timeoutMs }, function() end)
    self.blocking = not other.done
  end
  return self.blocking
end

return Plugin
