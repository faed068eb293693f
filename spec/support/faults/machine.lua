-- The namespaces that enter.sh has made: their processes, their mounts and their disk.
local moonbox = require "moonbox"

local machine = {}

assert((moonbox.fs.readFile "/proc/1/cmdline"):find("faults/enter.sh", 1, true), "this needs enter.sh")

machine.home = os.getenv "MOONBOX_HOME"
machine.disk = machine.home:match "(.*)/"
machine.folder = machine.disk:match "(.*)/"

local BALLAST = machine.disk .. "/ballast"

function machine.shell(command)
  local result = moonbox.process.run { command = command }
  return result.stdout
end

-- For what may end while it is looked at.
local function ifThere(action, path)
  local ok, result = pcall(action, path)
  return ok and result or nil
end

local function namesIn(folder)
  return ifThere(require("moonbox.core.fs").list, folder) or {}
end

local function roleOf(command, parent)
  local program, verb = command:match "^%S-([%w-]*) (%S*)"
  if program == "moonbox-guest" or program == "moonbox-virtual" then
    -- The children of a guest have its command line at first, and on virtual for good.
    return not parent:find "moonbox%-[gv]" and "guest" or "command"
  end
  return program == "moonbox" and verb or program == "moonbox-tree" and "tree" or "command"
end

local function commandOf(pid)
  return (ifThere(moonbox.fs.readFile, "/proc/" .. pid .. "/cmdline") or ""):gsub("%z", " ")
end

-- The living, as { pid, command, role }.
function machine.processes()
  local found = {}
  for _, name in ipairs(namesIn "/proc") do
    local stat = name:find "^%d+$" and ifThere(moonbox.fs.readFile, "/proc/" .. name .. "/stat") or ""
    local state, parent = stat:match ".*%) (%a) (%d+)"
    if state and state ~= "Z" then
      local command = commandOf(name)
      found[#found + 1] =
        { pid = tonumber(name), command = command, role = roleOf(command, commandOf(parent)) }
    end
  end
  return found
end

-- What its descriptors lead to.
function machine.descriptors(pid)
  local targets, folder = {}, ("/proc/%d/fd/"):format(pid)
  for _, name in ipairs(namesIn(folder)) do
    targets[#targets + 1] = (ifThere(require("moonbox.core.fs").stat, folder .. name) or {}).target
  end
  return targets
end

-- A process keeps its descriptors until its last thread has gone.
local function hasEnded(pid)
  local status = ifThere(moonbox.fs.readFile, ("/proc/%d/status"):format(pid))
  return not status or status:find "\nState:%s+Z.*\nThreads:%s+1\n"
end

-- Kills one process with this role, chosen by a fraction, and waits for its end. False if there is none.
function machine.kill(role, fraction)
  local candidates = {}
  for _, process in ipairs(machine.processes()) do
    candidates[#candidates + 1] = process.role == role and process.pid or nil
  end
  local pid = candidates[math.floor(fraction * #candidates) + 1]
  if pid then
    machine.shell("kill -KILL " .. pid)
    while not hasEnded(pid) do
      moonbox.sleep(2)
    end
  end
  return pid ~= nil
end

function machine.fillDisk(spareBytes)
  machine.shell(("cat /dev/zero >>%s; truncate -s -%d %s"):format(BALLAST, spareBytes, BALLAST))
end

function machine.freeDisk()
  moonbox.fs.removePath(BALLAST, { force = true })
end

function machine.mounts()
  return moonbox.fs.readFile "/proc/self/mountinfo"
end

return machine
