-- What callers do, and what the model makes of it. An operation gets a turn (see turn.lua).
local Register = require "spec.support.faults.register"
local machine = require "spec.support.faults.machine"
local moonbox = require "moonbox"

local operations = {}

local FILES, ABSENT, KEPT_SNAPSHOTS = { "a", "b", "c" }, "absent", 3
local FRESH = { a = ABSENT, b = ABSENT, c = ABSENT, setup = Register.UNKNOWN, policy = "closed" }
local POLICIES = {
  open = { allow = { "server.test:8000" }, hosts = { ["server.test"] = "127.0.0.1" } },
  closed = { allow = { "other.test" } },
}

-- A session's registers, by name.
function operations.newModel()
  local registers = {}
  for name, value in pairs(FRESH) do
    registers[name] = Register.new(value)
  end
  return registers
end

local function beginReadings(session)
  local readings = {}
  for name, register in pairs(session.model) do
    readings[name] = register:beginReading()
  end
  return readings
end

local function endReadings(session, readings)
  for name, register in pairs(session.model) do
    register:endReading(readings[name])
  end
end

-- Performs a request that writes to these registers of a session.
local function change(turn, session, request, writes, endsProcesses)
  for name, write in pairs(writes) do
    session.model[name]:beginWrite(write)
  end
  local answer = turn:perform(request)
  for name, write in pairs(writes) do
    local register = session.model[name]
    if answer.ok and not write.isDoubtful then
      register:acknowledge(write, endsProcesses)
    elseif answer.wasRefused and request.verb == "fork" then
      register:withdraw(write)
    else
      register:abandon(write, request.verb == "run" or request.verb == "write")
    end
  end
end

local function copiesOf(readings)
  local writes = {}
  for name, reading in pairs(readings) do
    writes[name] = { copyOf = reading }
  end
  return writes
end

-- A value tells its own length, so that a torn file shows.
local function contentsOf(value)
  return (value .. "\n"):rep(tonumber(value:match "x(%d+)$" or 0))
end

local function writeFile(turn, mostLines, requestFor)
  local file, value = turn:choose(FILES), ("%dx%d"):format(turn.number, 1 + turn.number * 7919 % mostLines)
  change(turn, turn.session, requestFor(file, contentsOf(value)), { [file] = { value = value } })
end

function operations.write(turn)
  writeFile(turn, 3000, function(file, bytes)
    return { verb = "write", path = file, bytes = bytes }
  end)
end

function operations.writeByCommand(turn)
  writeFile(turn, 20, function(file, bytes)
    local command = ("printf '%s' > DRAFT && mv DRAFT %s || { rm -f DRAFT; exit 1; }"):format(bytes, file)
    return { verb = "run", command = command:gsub("DRAFT", "draft" .. turn.number) }
  end)
end

local function expect(turn, kind, name, reading, value)
  local isAdmitted, others = Register.admits(reading, value)
  if not isAdmitted then
    turn:report(kind, ("%s is %s, and should be %s"):format(name, value, table.concat(others, " or ")))
  end
end

local SHOW = 'for f in template setup a b c; do echo "<$f>"; [ ! -e $f ] || cat $f || exit 1; done'

local function checkSetUp(turn, output)
  local token, again = output:match "^<template>\nbegun\nended\n<setup>\nbegun (%x+)\nended (%x+)\n<a>"
  if not token or token ~= again then
    turn:report("set-up", "it ran twice or in part: " .. output:match "^(.-)<a>")
  end
  return token
end

function operations.read(turn)
  local session = turn.session
  local readings = beginReadings(session)
  local answer = turn:perform { verb = "run", command = SHOW }
  endReadings(session, readings)
  if not answer.ok then
    return
  end
  local seen = { setup = checkSetUp(turn, answer.output) }
  for _, file in ipairs(FILES) do
    local contents = answer.output:match("<" .. file .. ">\n([^<]*)")
    seen[file] = contents:match "^[^\n]+" or ABSENT
    if contents ~= contentsOf(seen[file]) then
      turn:report("write", ("%s is torn: %d bytes of %s"):format(file, #contents, seen[file]))
    end
  end
  for name, value in pairs(seen) do
    expect(turn, name == "setup" and "set-up" or "write", name, readings[name], value)
    session.model[name]:confirm(readings[name], value)
  end
end

function operations.throwaway(turn)
  local answer =
    turn:perform { verb = "run", command = "sleep 600 >/dev/null 2>&1 & " .. SHOW, session = false }
  if answer.ok then
    checkSetUp(turn, answer.output)
  end
end

local function expectOutput(turn, answer, wanted)
  if answer.ok and answer.output ~= wanted then
    turn:report("output", ("%q should be %q"):format(answer.output, wanted))
  end
end

function operations.hostCommand(turn)
  local answer = turn:perform { verb = "run", command = ("shout <<< n%d"):format(turn.number) }
  expectOutput(turn, answer, ("N%d\n"):format(turn.number))
end

function operations.background(turn)
  local started = turn:perform { verb = "spawn", command = "echo " .. turn.number }
  if started.ok then
    local answer = turn:perform { verb = "follow", id = started.output:match "%S+" }
    if not turn.isDisturbed then -- a new sandbox has the same ids for other processes
      expectOutput(turn, answer, turn.number .. "\n")
    end
  end
end

function operations.daemon(turn)
  turn:perform { verb = "spawn", command = "(sleep 600 &); sleep 600" }
end

function operations.pause(turn)
  turn:perform { verb = "pause" }
end

function operations.stop(turn)
  local _ <close> = turn:disturb(turn.session)
  turn:perform { verb = "stop" }
end

function operations.remove(turn)
  local _ <close> = turn:disturb(turn.session)
  local writes = {}
  for name, value in pairs(FRESH) do
    writes[name] = { value = value }
  end
  change(turn, turn.session, { verb = "remove" }, writes, true)
end

function operations.snapshot(turn)
  local readings, snapshots = beginReadings(turn.session), turn.session.provider.snapshots
  local answer = turn:perform { verb = "snapshot" }
  endReadings(turn.session, readings)
  if answer.ok then
    snapshots[#snapshots + 1] = { id = answer.output:match "%S+", readings = readings }
  end
  if #snapshots > KEPT_SNAPSHOTS then
    local oldest = table.remove(snapshots, 1)
    local _ <close> = turn:disturb(oldest)
    turn:perform { verb = "deleteSnapshot", id = oldest.id, session = false }
  end
end

function operations.restore(turn)
  local snapshot = turn:choose(turn.session.provider.snapshots)
  if not snapshot then
    return operations.snapshot(turn)
  end
  local _ <close> = turn:disturb(turn.session)
  turn:dependOn(snapshot)
  local writes = copiesOf(snapshot.readings)
  writes.policy.isDoubtful = true -- only a sandbox that is made by this takes the snapshot's
  change(turn, turn.session, { verb = "restore", id = snapshot.id }, writes, true)
end

function operations.fork(turn)
  local target = turn:choose(turn.session.provider.sessions)
  turn:dependOn(target)
  local readings = beginReadings(turn.session)
  change(turn, target, { verb = "fork", name = target.name }, copiesOf(readings), true)
  endReadings(turn.session, readings)
end

-- The next new sandbox needs a new template.
function operations.revise(turn)
  moonbox.fs.writeFile(machine.folder .. "/project/revision", tostring(turn.number))
  operations.throwaway(turn)
end

function operations.gc(turn)
  turn:perform { verb = "gc", session = false }
end

function operations.setPolicy(turn)
  local value = turn:choose { "open", "open", "closed" }
  change(turn, turn.session, { verb = "setPolicy", policy = POLICIES[value] }, { policy = { value = value } })
end

local FETCH =
  [[if exec 3<>/dev/tcp/server.test/8000 && printf 'GET / HTTP/1.0\r\nHost: server.test\r\n\r\n' >&3 &&
  read -r line <&3; then echo "$line"; fi]]

function operations.fetch(turn)
  local register = turn.session.model.policy
  local reading = register:beginReading()
  local answer = turn:perform { verb = "run", command = "trap '' PIPE; " .. FETCH }
  register:endReading(reading)
  if answer.ok and answer.output:find " 200 " then
    expect(turn, "policy", "the way to the server", reading, "open")
  elseif answer.ok and not turn.isDisturbed then
    expect(turn, "policy", "the way to the server", reading, "closed")
  end
end

return operations
