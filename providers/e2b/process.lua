---A process in an E2B sandbox, through envd's Connect calls.
local base64 = require "moonbox.extension.base64"
local moonbox = require "moonbox"
local shell = require "moonbox.shell"

---@class moonbox.e2b.Process: moonbox.PluginProcess
---@field private machine moonbox.e2b.Machine
---@field private response moonbox.http.Response
---@field private envelopes fun(): string?, integer?
---@field private inTerminal boolean
---@field package pid? integer
---@field private status? moonbox.ExecResult
local Process = {}
Process.__index = Process

local END_OF_STREAM = 2
local INPUT_STEP = 1 << 20
local PING_SECONDS = 15 -- each ping is a chance to renew the sandbox's time
local END_OF_FILE_KEYS = "\4\4" -- after half a line, the first only hands that over

local codes =
  { invalid_argument = "invalid_options", not_found = "not_found", unauthenticated = "authentication" }

---As Go words them.
local signals = {
  hangup = 1,
  interrupt = 2,
  quit = 3,
  ["illegal instruction"] = 4,
  aborted = 6,
  ["bus error"] = 7,
  ["floating point exception"] = 8,
  killed = 9,
  ["user defined signal 1"] = 10,
  ["segmentation fault"] = 11,
  ["user defined signal 2"] = 12,
  ["broken pipe"] = 13,
  ["alarm clock"] = 14,
  terminated = 15,
}

---@param ending table Zero values are left out of it.
---@return moonbox.ExecResult
local function statusOf(ending)
  local cause = (ending.exitCode or 0) < 0 and ((ending.status or ""):match "^signal: ([^(]*%w)" or "killed")
  return cause and { signal = signals[cause] or tonumber(cause) or signals.killed }
    or { exitCode = ending.exitCode or 0 }
end

---JSON has only text, so other bytes travel in base64, inside a script that takes their place.
---@param command string
---@param options table
---@return table
local function configuration(command, options)
  local envs, exports = {}, {}
  for name, value in pairs(options.env) do
    envs[name] = utf8.len(value) and value or nil
    exports[#exports + 1] = not envs[name] and ("export %s=%s\n"):format(name, shell.quote(value)) or nil
  end
  local cwd = utf8.len(options.cwd) and options.cwd
  local script = table.concat(exports)
    .. (cwd and "" or ("cd %s || exit\n"):format(shell.quote(options.cwd)))
    .. command
  if not utf8.len(script) then
    script = ('eval "$(printf %%s %s | base64 -d)"'):format(base64.encode(script))
  end
  envs.TERM = envs.TERM or options.pty and "xterm-256color" or nil
  return { cmd = "/bin/sh", args = { "-c", script }, envs = envs, cwd = cwd or "/" }
end

---envd sends no output twice, so a stream cannot be taken up again without a gap.
---@private
---@param cause string
---@return moonbox.Error
function Process:cut(cause)
  if self.machine:isAsleep() then
    return moonbox.errors.new(
      "not_running",
      "the sandbox was paused, stopped or removed while the command ran"
    )
  end
  return moonbox.errors.new(
    "unavailable",
    "the command's output from E2B was cut off: " .. cause,
    "the command has started, so it was not sent again",
    "cut"
  )
end

---@package
---@return table? event Nil at the end.
function Process:nextEvent()
  local ok, text, flags = pcall(self.envelopes)
  if not ok then
    local failure = text --[[@as moonbox.Error]]
    error(moonbox.errors.is(failure, "unavailable") and self:cut(failure.message) or failure, 0)
  end
  local message = moonbox.json.decode(text or error(self:cut "the stream has no end"))
  if flags & END_OF_STREAM == 0 then
    return message.event or {}
  elseif message.error and not self.pid then
    moonbox.errors.raise(
      codes[message.error.code] or "unavailable",
      "E2B cannot start the command: " .. tostring(message.error.message)
    )
  end
  return not self.status
      and error(self:cut(message.error and tostring(message.error.message) or "no status came"))
    or nil
end

---@param machine moonbox.e2b.Machine
---@param command string
---@param options table As for a plugin's `spawn`.
---@return moonbox.e2b.Process
function Process.start(machine, command, options)
  local message = moonbox.json.encode {
    process = configuration(command, options),
    pty = options.pty and { size = options.pty },
    stdin = options.stdin and true or false,
  }
  local response = machine:ask("open", {
    path = "/process.Process/Start",
    headers = {
      ["content-type"] = "application/connect+json",
      ["connect-protocol-version"] = "1",
      ["keepalive-ping-interval"] = tostring(PING_SECONDS),
    },
    body = string.pack(">Bs4", 0, message),
    action = "cannot run a command",
  }, options.user)
  local self = setmetatable({
    machine = machine,
    response = response,
    envelopes = moonbox.api.envelopes(response),
    inTerminal = options.pty ~= nil,
  }, Process)
  local ok, failure = pcall(function()
    repeat
      self.pid = ((self:nextEvent() or {}).start or {}).pid
    until self.pid
  end)
  if not ok then
    self:close()
    error(failure, 0)
  end
  return self
end

---@return string? chunk
---@return "stdout"|"stderr"? stream
function Process:read()
  for event in self.nextEvent, self do
    self.machine:keepAwake()
    local name, encoded = next(event.data or {})
    if name then
      return base64.decode(tostring(encoded)) or error(self:cut "it is not base64"),
        name == "stderr" and "stderr" or "stdout"
    end
    self.status = event["end"] and statusOf(event["end"]) or self.status
  end
  self.response:readAll() -- to its end, so that the connection is used again
  return nil
end

---@return moonbox.ExecResult
function Process:wait()
  return self.status
end

---@private
---@param method string
---@param message table
---@param repeatable? boolean
function Process:send(method, message, repeatable)
  message.process = { pid = self.pid }
  self.machine:ask("call", {
    path = "/process.Process/" .. method,
    headers = { ["connect-protocol-version"] = "1" },
    json = message,
    action = "cannot reach the process",
    repeatable = repeatable,
    idleTimeoutMs = 0, -- the answer waits until the process reads
  })
end

---@param bytes string
function Process:write(bytes)
  for from = 1, #bytes, INPUT_STEP do
    local encoded = base64.encode(bytes:sub(from, from + INPUT_STEP - 1))
    self:send("SendInput", { input = { [self.inTerminal and "pty" or "stdin"] = encoded } })
  end
end

function Process:closeStdin()
  if self.inTerminal then
    return self:write(END_OF_FILE_KEYS)
  end
  self:send("CloseStdin", {}, true)
end

---@param cols integer
---@param rows integer
function Process:resize(cols, rows)
  self:send("Update", { pty = { size = { cols = cols, rows = rows } } }, true)
end

---The process goes on.
function Process:close()
  self.response:close()
end

Process.__close = Process.close

return Process
