-- Assertions and probes that several specs share.
local assert = require "luassert"
local harness = require "spec.support.harness"
local moonbox = require "moonbox"

local checks = {}

checks.LOCAL = '{ backend = moonbox.backend("local", { networkPolicy = "allow-all" }) }'

-- A definition's file for each bundled provider that runs a guest on this host.
function checks.hostProviders()
  return { native = harness.definition "{}", ["local"] = harness.definition(checks.LOCAL) }
end

function checks.contains(text, ...)
  for _, part in ipairs { ... } do
    assert(tostring(text):find(part, 1, true), ("%q is not in %q"):format(part, text))
  end
end

function checks.lacks(text, part)
  assert(not text:find(part, 1, true), ("%q is in %q"):format(part, text))
end

-- That the program exited with `status` and said each of the texts, with no Lua error showing through.
function checks.refused(result, status, ...)
  assert.equal(status, result.exitCode, result.stderr)
  checks.contains(result.stderr, ...)
  checks.lacks(result.stderr, "attempt to")
  checks.lacks(result.stderr, "bad argument")
end

-- Runs bash on the host, with the program in $MOONBOX.
function checks.shell(text, options)
  options = options or {}
  options.env = options.env or {}
  options.env.MOONBOX = harness.program
  options.argv = options.argv or {}
  table.move({ "bash", "-c", text }, 1, 3, #options.argv + 1, options.argv)
  options.cwd, options.timeoutMs = options.cwd or harness.scratch, 120000
  local result = moonbox.process.run(options)
  assert(not result.timedOut, "it hung: " .. text .. "\n" .. result.stderr)
  checks.lacks(result.stderr, "Sanitizer")
  return result
end

-- The command under a cap on memory, which holds for each process that it starts too. The
-- sanitizers cannot run under one.
function checks.capped(mebibytes, argv)
  return harness.isSanitized and argv or { "prlimit", "--data=" .. (mebibytes << 20), table.unpack(argv) }
end

local function script(source)
  return harness.folder { ["script.lua"] = 'local moonbox = require "moonbox"\n' .. source } .. "/script.lua"
end

function checks.script(source, options)
  return harness.cli({ "script", script(source) }, options)
end

function checks.startScript(source, options)
  return harness.start({ "script", script(source) }, options)
end

-- Reads a stream or a process until `wanted` has come, and returns all that it read.
function checks.readUntil(stream, wanted)
  local text = ""
  require("moonbox.tasks").within(harness.patienceMs, "waiting for " .. wanted, function()
    while not text:find(wanted, 1, true) do
      text = text .. (stream:read() or error(("%q ended before %q"):format(text, wanted)))
    end
  end)
  return text
end

function checks.readAll(stream)
  local parts = {}
  repeat
    local chunk = stream:read()
    parts[#parts + 1] = chunk
  until not chunk
  return table.concat(parts)
end

-- The processes of this machine whose command line holds `text`.
function checks.processesWith(text)
  local found = {}
  for _, name in ipairs(require("moonbox.core.fs").list "/proc") do
    local ok, line = pcall(moonbox.fs.readFile, "/proc/" .. name .. "/cmdline")
    if name:find "^%d+$" and ok and line and line:gsub("%z", " "):find(text, 1, true) then
      found[#found + 1] = name
    end
  end
  return found
end

-- A long sleep that no other process on this machine runs.
function checks.uniqueSleep()
  return "sleep 600." .. tonumber(require("moonbox.core.system").randomHex(12), 16)
end

function checks.awaitRunning(text, count)
  harness.eventually(function()
    local running = 0
    for _, pid in ipairs(checks.processesWith(text)) do
      local _, line = pcall(moonbox.fs.readFile, "/proc/" .. pid .. "/cmdline")
      running = running + (tostring(line):find "^sleep%z" and 1 or 0)
    end
    return running >= (count or 1)
  end, text .. " to start")
end

function checks.awaitGone(text)
  harness.eventually(function()
    return #checks.processesWith(text) == 0
  end, text .. " to end")
end

-- Kills a sandbox's guest, which gets no chance to tidy up.
function checks.killGuest(folder)
  local guest = require("moonbox.core.child").holderOf(require("moonbox.host.guest").jobsFolder(folder))
  guest:signal(9)
  guest:wait()
end

local Session = {}
Session.__index = Session

-- The command line, aimed at a new session of a definition's file.
function checks.session(file, name)
  return setmetatable({ file = file, name = name or harness.unique "session" }, Session)
end

function Session:arguments(verb, ...)
  return { verb, "-f", self.file, "-s", self.name, ... }
end

function Session:cli(...)
  return harness.cli(self:arguments(...))
end

function Session:ok(...)
  return harness.ok(self:arguments(...))
end

function Session:start(...)
  return harness.start(self:arguments(...))
end

function Session:sh(text)
  return self:ok("run", "-c", text)
end

-- Starts a background process, and returns its id.
function Session:detach(text)
  return (self:ok("run", "-d", "-c", text):match "^(%d+)\n$")
end

function Session:json(verb)
  return moonbox.json.decode(self:ok(verb, "--json"))
end

-- The options as words for a shell.
function Session:words()
  return ("-f %s -s %s"):format(self.file, self.name)
end

function checks.list(options)
  return moonbox.json.decode(harness.ok({ "ls", "--json" }, options))
end

return checks
