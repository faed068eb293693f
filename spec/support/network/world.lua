-- A small internet in a network namespace with no way out, and moonbox run inside it.
local checks = require "spec.support.checks"
local harness = require "spec.support.harness"
local moonbox = require "moonbox"

local World = {}
World.__index = World

-- Another provider's specs set these, to run the same cases.
World.backend, World.runFlags = '"native", {', {}
function World.touch(folder, name)
  moonbox.fs.writeFile(folder .. "/workspace/" .. name, "")
end

local Box = {}
Box.__index = Box

local support = harness.root .. "/spec/support/network/"

local joined = require("moonbox.tables").joined

-- `command` starts other servers than those of servers.js.
function World.start(command)
  local folder = harness.folder { ["seen.log"] = "" }
  local asUser = harness.isRoot and {} or { "--map-current-user", "--keep-caps" }
  local inside = { "--net", "--mount", "bash", support .. "enter.sh", folder }
  inside = joined(inside, command or { "node", support .. "servers.js" })
  local servers = moonbox.process.spawn { argv = joined(joined({ "unshare" }, asUser), inside) }
  local said = checks.readUntil(servers, "\n")
  local enter = { "nsenter", "--target", assert(said:match "^(%d+)\n", said), "--net", "--mount" }
  enter = joined(enter, harness.isRoot and {} or { "--user", "--preserve-credentials" })
  return setmetatable({ folder = folder, ca = folder .. "/ca.pem", servers = servers, enter = enter }, World)
end

function World:stop()
  self.servers.stdin:close()
  self.servers:wait()
end

function World:invocation(argv, options)
  options = options or {}
  options.argv = joined(joined(self.enter, { "env", "--chdir", options.cwd or harness.scratch }), argv)
  options.cwd = nil
  return options
end

-- Runs a program on this world's host.
function World:run(argv, options)
  options = self:invocation(argv, options)
  options.timeoutMs = 3 * harness.patienceMs
  local result = moonbox.process.run(options)
  assert(not result.timedOut, "it hung: " .. table.concat(argv, " ") .. "\n" .. result.stderr)
  checks.lacks(result.stderr, "Sanitizer")
  return result
end

function World:spawn(argv, options)
  return moonbox.process.spawn(self:invocation(argv, options))
end

function World:cli(arguments, options)
  if arguments[1] == "run" and arguments[2] ~= "-f" and arguments[2] ~= "--id" then
    arguments = joined(joined({ "run" }, World.runFlags), { table.unpack(arguments, 2) })
  end
  return self:run(joined({ harness.program }, arguments), options)
end

function World:script(source, options)
  local file = harness.folder { ["script.lua"] = 'local moonbox = require "moonbox"\n' .. source }
  local result = self:cli({ "script", file .. "/script.lua" }, options)
  assert(result.exitCode == 0, result.stderr)
  return result.stdout
end

-- What the servers have seen since this was last asked.
function World:seen()
  local text = moonbox.fs.readFile(self.folder .. "/seen.log")
  local fresh = text:sub((self.seenSize or 0) + 1)
  self.seenSize = #text
  return fresh
end

-- The source of a definition with this policy, in which CA is the path of the servers' root.
function World:source(policy, fields)
  local source = 'local moonbox = require "moonbox"\nlocal CA = %q\n'
    .. "return moonbox.defineSandbox { backend = moonbox.backend(%s networkPolicy = %s }), %s }\n"
  return source:format(self.ca, World.backend, policy, fields or "")
end

-- A session under this policy. `env` is the host's environment in each call.
function World:box(policy, env, fields)
  local file = harness.folder { ["sandbox.lua"] = self:source(policy, fields) } .. "/sandbox.lua"
  return setmetatable({ world = self, file = file, name = harness.unique "net", env = env }, Box)
end

function Box:arguments(verb, ...)
  return { verb, "-f", self.file, "-s", self.name, ... }
end

function Box:cli(...)
  return self.world:cli(self:arguments(...), { env = self.env })
end

function Box:ok(...)
  local result = self:cli(...)
  assert(result.exitCode == 0, ("status %s: %s%s"):format(result.exitCode, result.stderr, result.stdout))
  return result.stdout
end

function Box:sh(text)
  return self:ok("run", "-c", text)
end

function Box:try(text)
  return self:cli("run", "-c", text)
end

function Box:start(text)
  local argv = joined({ harness.program }, self:arguments("run", "-c", text))
  return self.world:spawn(argv, { env = self.env })
end

-- What the server says that it got from curl with these arguments.
function Box:got(arguments)
  return moonbox.json.decode(self:sh("curl -sSf " .. arguments))
end

-- The HTTP status for each set of curl's arguments; 000 where there is none.
function Box:statuses(...)
  local commands = {}
  for index, arguments in ipairs { ... } do
    commands[index] = "curl -gs -o /dev/null -w '%{http_code} ' " .. arguments
  end
  return (self:sh(table.concat(commands, "; ") .. "; true"):gsub(" $", ""))
end

function Box:log()
  return moonbox.json.decode(self:ok("net", "log", "--json"))
end

local function lastWith(entries, wanted)
  for index = #entries, 1, -1 do
    local fits = true
    for key, value in pairs(wanted) do
      fits = fits and entries[index][key] == value
    end
    if fits then
      return entries[index]
    end
  end
end

-- The last entry of the log that has all of these fields, once there is one.
function Box:logged(wanted)
  return harness.eventually(function()
    return lastWith(self:log(), wanted)
  end, moonbox.json.encode(wanted) .. " in the log")
end

function Box:folder()
  return moonbox.json.decode(self:ok "inspect").directory
end

-- Makes a file in the workspace, with no call to the sandbox.
function Box:touch(name)
  World.touch(self:folder(), name)
end

-- The id of the process that has this sandbox's log open.
function Box:keeper()
  local log = self:folder() .. "/network/log"
  for _, pid in ipairs(checks.processesWith(harness.program .. " keeper")) do
    local open = moonbox.process.run { argv = { "find", "/proc/" .. pid .. "/fd", "-lname", log } }
    if open.stdout ~= "" then
      return pid
    end
  end
end

return World
