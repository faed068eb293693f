-- Performs requests, one at a time, through the command line or through a script that stays.
-- An answer has `ok`, and `output` or `message`, or else `died`.
local messages = require "spec.support.faults.messages"
local moonbox = require "moonbox"

local PROGRAM = require("moonbox.core.system").executable()
local SCRIPT = os.getenv "SPEC_ROOT" .. "/spec/support/faults/script_caller.lua"

local Caller = {}
Caller.__index = Caller

function Caller.new()
  return setmetatable({}, Caller)
end

local function wordsOf(request)
  return ({
    run = { "run", "-c", request.command },
    write = { "cp", "-", ":" .. (request.path or "") },
    spawn = { "run", "-d", "-c", request.command },
    follow = { "logs", "--follow", request.id },
    restore = { "restore", request.id },
    fork = { "fork", request.name },
    remove = { "rm" },
    setPolicy = { "net", "set", request.policy and moonbox.json.encode(request.policy) },
    deleteSnapshot = { "snapshot", "--rm", request.id },
  })[request.verb] or { request.verb }
end

local function readAll(stream)
  local chunks = {}
  for chunk in stream:chunks() do
    chunks[#chunks + 1] = chunk
  end
  return table.concat(chunks)
end

function Caller:commandLine(request)
  local words = wordsOf(request)
  local argv = { PROGRAM, words[1], "-f", request.file }
  if request.session then
    table.move({ "-s", request.session }, 1, 2, #argv + 1, argv)
  end
  local process <close> = moonbox.process.spawn { argv = table.move(words, 2, #words, #argv + 1, argv) }
  self.process = process
  pcall(process.write, process, request.bytes or "") -- less than a pipe holds
  process.stdin:close()
  local output, message = readAll(process.stdout), readAll(process.stderr)
  local status = process:wait()
  self.process = nil
  return { ok = status.exitCode == 0, died = status.signal, output = output, message = message }
end

function Caller:lua(request)
  if not self.script then
    self.script =
      moonbox.process.spawn { argv = { "sh", "-c", 'exec "$0" script "$1" 2>/dev/null', PROGRAM, SCRIPT } }
    self.nextAnswer = messages(self.script.stdout)
  end
  self.process = self.script
  pcall(self.script.write, self.script, moonbox.json.encode(request) .. "\n")
  local answer = self.nextAnswer()
  self.process = nil
  if not answer or self.script == self.killed then
    local status = self:dismiss()
    return answer or { ok = false, died = status.signal or status.exitCode, message = "" }
  end
  return answer
end

-- True if there was a process to kill.
function Caller:kill()
  self.killed = self.process
  if self.process then
    self.process:kill()
  end
  return self.process ~= nil
end

function Caller:dismiss()
  local script = self.script
  self.script = nil
  if script then
    script:close()
    return script:wait()
  end
end

return Caller
