-- Looks for what a campaign has left. Each check gives a list of violations.
local machine = require "spec.support.faults.machine"
local moonbox = require "moonbox"

local leftovers = {}

-- What ends by itself gets this long to do so.
leftovers.patienceMs = 30000

-- A keeper with nothing to do has about 20.
local MOST_DESCRIPTORS, PER_PROCESS = 32, 3

local function settled(check)
  local deadline = moonbox.now() + leftovers.patienceMs
  local found = check()
  while found[1] and moonbox.now() < deadline do
    moonbox.sleep(50)
    found = check()
  end
  return found
end

-- For when no request is under way. A script then holds nothing of a sandbox.
function leftovers.descriptors()
  return settled(function()
    local found, processes, commands = {}, machine.processes(), 0
    for _, process in ipairs(processes) do
      commands = commands + (process.role == "command" and 1 or 0)
    end
    for _, process in ipairs(processes) do
      local targets = machine.descriptors(process.pid)
      local all = table.concat(targets, " ")
      local holdsSandbox = all:find(machine.disk, 1, true) or all:find "socket:"
      local most = MOST_DESCRIPTORS + (process.role == "guest" and commands * PER_PROCESS or 0)
      if
        process.command:find "script_caller" and holdsSandbox
        or process.role ~= "script" and #targets > most
      then
        found[#found + 1] = ("descriptor: %s holds %s"):format(process.command, all)
      end
    end
    return found
  end)
end

function leftovers.processes(expected)
  return settled(function()
    local found = {}
    for _, process in ipairs(machine.processes()) do
      found[#found + 1] = not expected[process.pid] and "process: " .. process.command or nil
    end
    return found
  end)
end

function leftovers.mounts(before)
  local found = {}
  for line in machine.mounts():gmatch "[^\n]+" do
    found[#found + 1] = not before:find(line, 1, true) and "mount: " .. line or nil
  end
  return found
end

-- Only the folders that group sandboxes, snapshots and templates may stay.
function leftovers.folders()
  local found = {}
  for path in machine.shell(("find %s /dev/shm -mindepth 1 -maxdepth 4"):format(machine.home)):gmatch "[^\n]+" do
    local inHome = path:sub(1, #machine.home) == machine.home and path:sub(#machine.home + 1) or ""
    local isFrame = inHome:find "^/%l+$"
      or inHome:find "^/sandboxes/%l+$"
      or inHome:find "^/sandboxes/%l+/%.%l+$"
    found[#found + 1] = not isFrame and "folder: " .. path or nil
  end
  return found
end

return leftovers
