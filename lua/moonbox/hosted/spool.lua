---A plugin's `exec` for a service that runs commands but returns their output as text, cut short or
---only at the end. Output goes to files in the sandbox and comes back in base64, by offset. So it is
---exact, it streams, and an answer that is lost costs nothing. A small command takes one request.
local base64 = require "moonbox.extension.base64"
local core = require "moonbox.core.task"
local errors = require "moonbox.errors"
local scripts = require "moonbox.hosted.spool_scripts"
local shell = require "moonbox.shell"
local system = require "moonbox.core.system"
local tasks = require "moonbox.tasks"

---@class moonbox.spool.Service
---@field run fun(command: string, options: { env?: table<string, string>, repeatable: boolean, follows?: boolean }): string Waits for a command of up to 25 s, and gives its stdout. One that `follows` another need not start a stopped sandbox.
---@field writeFile fun(path: string, bytes: string)
---@field readRange? fun(path: string, offset: integer, size: integer): string Quicker for long output.
---@field answerBytes? integer The most text that `run` returns whole (65536).

---@class moonbox.Spool
---@field package service moonbox.spool.Service
---@field package piece integer
---@field package following boolean
---@field package changed moonbox.core.Event
local Spool = {}
Spool.__index = Spool

local STREAM_NAMES = { "stdout", "stderr" }
local LARGEST_INLINE = 32 << 10 -- a variable may have 128 KiB, and this is encoded twice
local LARGEST_PLAIN = 12 << 10 -- quoting on the way can make it eight times as long
local LARGEST_RANGE = 8 << 20
local STATUS_DIGITS = 3
local CLEAN_UP_MS = 5000

---env is started only for a variable that the shell refuses, as bash does UID.
local LAUNCH = [[
%scd %s 2>/dev/null || exit
set -- %s
[ $# = 0 ] || { command export "$@" 2>/dev/null && set --; } || set -- /usr/bin/env "$@"
exec "$@" /bin/sh -c %s]]

---One of a command's two streams. A mark with the exit status ends it.
---@class moonbox.spool.Stream
---@field offset integer
---@field held string What may be the start of the mark.
---@field status? integer

---@class moonbox.spool.Command
---@field spool moonbox.Spool
---@field token string
---@field streams moonbox.spool.Stream[]
---@field onOutput fun(chunk: string, stream: string)

---@param service moonbox.spool.Service
---@return moonbox.Spool
function Spool.new(service)
  local piece = (service.answerBytes or 65536) // 3 -- two streams, in base64, with line breaks
  return setmetatable({ service = service, piece = piece, following = true, changed = core.event() }, Spool)
end

---With false, running commands make no more requests, so that the sandbox can fall asleep.
---@param following boolean
function Spool:setFollowing(following)
  self.following = following
  self.changed:wake()
end

---@param command moonbox.spool.Command
---@param index integer
---@param bytes string
local function deliver(command, index, bytes)
  local stream, mark = command.streams[index], "\30" .. command.token
  stream.offset = stream.offset + #bytes
  if stream.status then
    return -- from what the command has left running
  end
  local text = stream.held .. bytes
  local start, stop = text:find(mark, 1, true)
  if start then
    stream.status = math.tointeger(tonumber(text:match("^" .. ("%d"):rep(STATUS_DIGITS), stop + 1)))
  else
    local ending = text:sub(-#mark):match "\30[^\30]*$" or ""
    start = #text + 1 - (mark:sub(1, #ending) == ending and #ending or 0)
  end
  stream.held = text:sub(start)
  if start > 1 then
    command.onOutput(text:sub(1, start - 1), STREAM_NAMES[index])
  end
end

---Passes on the output that an answer holds or points to.
---@param command moonbox.spool.Command
---@param answer string
---@return string? state Nil where the text is no whole answer.
---@return boolean? drained Nothing that it counted is left.
local function absorb(command, answer)
  local token, readRange, drained = command.token, command.spool.service.readRange, true
  local fields = { answer:match(token .. " (%l+) (%d+) (%d+):([^:]*):([^:]*):" .. token) }
  for index, stream in ipairs(fields[1] and command.streams or {}) do
    local size = tonumber(fields[1 + index])
    deliver(
      command,
      index,
      base64.decode(fields[3 + index]) or error(errors.new("unavailable", "the command's output is damaged"))
    )
    if readRange and stream.offset < size and not stream.status then
      local path = scripts.folder(token) .. "/" .. index
      deliver(command, index, readRange(path, stream.offset, math.min(size - stream.offset, LARGEST_RANGE)))
    end
    drained = drained and (stream.offset >= size or stream.status ~= nil)
  end
  return fields[1], drained
end

---The script that becomes the command. What is too large for a variable goes ahead as a file.
---@param command moonbox.spool.Command
---@param text string
---@param options moonbox.ExecOptions
---@return string
local function payload(command, text, options)
  local service, folder = command.spool.service, scripts.folder(command.token)
  local words, input = {}, ""
  for name, value in pairs(options.env) do
    -- Quoted apart, or a search of /proc for a variable would find it in this script too.
    words[#words + 1] = shell.quote(name .. "=") .. shell.quote(value)
  end
  if #(options.stdin or "") > LARGEST_INLINE then
    service.writeFile(folder .. ".in", options.stdin)
    input = ("exec <%s.in; rm -f %s.in\n"):format(folder, folder)
  elseif options.stdin then
    input = ("printf %%s '%s' | base64 -d >%s/0 && exec <%s/0 || exit\n"):format(
      base64.encode(options.stdin),
      folder,
      folder
    )
  end
  local script = LAUNCH:format(input, shell.quote(options.cwd), table.concat(words, " "), shell.quote(text))
  if #script <= LARGEST_PLAIN and utf8.len(script) then
    return script
  elseif #script <= 2 * LARGEST_INLINE then
    return ('eval "$(printf %%s %s | base64 -d)"'):format(base64.encode(script))
  end
  service.writeFile(folder .. ".sh", ("rm -f %s.sh\n%s"):format(folder, script))
  return (". %s.sh"):format(folder)
end

---@return moonbox.Error
local function brokenOff()
  return errors.new("io_failed", "the command's output breaks off: its shell was killed, or /tmp is full")
end

---Starts the command, once.
---@param command moonbox.spool.Command
---@param script string
---@return string? state
---@return moonbox.Error? failure What to raise if it turns out not to have started.
local function start(command, script)
  local spool = command.spool
  local options = { env = { MOONBOX_COMMAND = script }, repeatable = false }
  local ok, answer = pcall(spool.service.run, scripts.start(command.token, spool.piece), options)
  if ok and answer:find(command.token, 1, true) then
    return absorb(command, answer), brokenOff()
  elseif ok then
    local said = answer:match "%S[^\n]*" or "its output is gone from /tmp"
    return nil, errors.new("exec_failed", "cannot run the command: " .. said:sub(1, 200))
  end
  local failure = answer --[[@as moonbox.api.Failure]]
  if not (errors.is(failure) and failure.transient) or failure.untouched then
    error(failure, 0)
  end
  failure.hint = "the command may have run, so it was not sent again"
  return nil, failure
end

---@param command moonbox.spool.Command
---@param ifMissing? moonbox.Error
local function follow(command, ifMissing)
  local spool, stdout, stderr = command.spool, command.streams[1], command.streams[2]
  while not (stdout.status and stderr.status) do
    while not spool.following do
      spool.changed:wait()
    end
    local collect = scripts.collect(command.token, spool.piece, { stdout.offset, stderr.offset })
    local state, drained = absorb(command, spool.service.run(collect, { repeatable = true, follows = true }))
    if not state or state == "missing" then
      error(state and ifMissing or errors.new("io_failed", "the command's output cannot be read from /tmp"))
    elseif state == "ended" and drained and not (stdout.status and stderr.status) then
      error(brokenOff())
    end
    ifMissing = nil
  end
end

---As an instance's `exec`, with `streamingExec`. It has no `user`.
---@param text string
---@param options moonbox.ExecOptions
---@return moonbox.ExecResult
function Spool:exec(text, options)
  ---@type moonbox.spool.Command
  local command = {
    spool = self,
    token = system.randomHex(24),
    streams = { { offset = 0, held = "" }, { offset = 0, held = "" } },
    onOutput = options.onOutput,
  }
  local state, ifMissing = start(command, payload(command, text, options))
  local _ <close> = state ~= "removed"
    and tasks.defer(function(failure)
      if not (errors.is(failure) and failure.transient) then
        pcall(tasks.within, CLEAN_UP_MS, "while the command's files are removed", function()
          self.service.run("rm -rf " .. scripts.folder(command.token), { repeatable = true, follows = true })
        end)
      end
    end)
  follow(command, ifMissing)
  return { exitCode = command.streams[1].status }
end

---An instance whose commands go through a spool.
---@param service moonbox.spool.Service
---@param readFile fun(path: string): string?
---@return moonbox.Instance
function Spool.instance(service, readFile)
  local spool = Spool.new(service)
  return {
    exec = function(command, options)
      return spool:exec(command, options)
    end,
    setFollowing = function(following)
      spool:setFollowing(following)
    end,
    readFile = readFile,
    writeFile = service.writeFile,
  }
end

return Spool
