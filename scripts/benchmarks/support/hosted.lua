---usage: hosted.lua PROVIDER
---Prints what one command costs moonbox and the vendor's SDK: the medians of batches that take turns.
package.path = os.getenv "SPEC_ROOT" .. "/?.lua;" .. package.path
local bench = require "bench"
local moonbox = require "moonbox"

local WARM_UPS, BATCHES, COMMANDS = 3, 7, 30
local TICK_MS = 10

local service <close> = require("spec.support.hosted.vendors")[arg[1]]()
local sandbox <close> = service:define():createScoped()
local project, arguments, env =
  require("spec.support.hosted.sdks").prepare(service, "scripts/benchmarks/support/hosted_sdk.mjs")
local argv = require("moonbox.tables").joined({ project.node }, arguments)
table.move({ arg[1], sandbox.id }, 1, 2, #argv + 1, argv)
local sdk <close> = moonbox.process.spawn { argv = argv, cwd = project.folder, env = env }

---Of this process, and of the Node program that `computesdk` starts.
---@return number
local function cpuMs()
  local raw, ticks = sandbox:raw(), 0
  if raw.pid then
    local stat = assert(require("moonbox.core.fs").readFile(("/proc/%d/stat"):format(raw.pid)))
    local user, kernel = stat:match("%) " .. ("%S+ "):rep(11) .. "(%d+) (%d+)")
    ticks = user + kernel
  end
  return os.clock() * 1000 + ticks * TICK_MS
end

---@return table
local function ourBatch()
  local cpu, began = cpuMs(), moonbox.now()
  for _ = 1, COMMANDS do
    assert(sandbox:run("echo hi").stdout == "hi\n")
  end
  return { cpuMs = cpuMs() - cpu, wallMs = moonbox.now() - began }
end

---@return table
local function theirBatch()
  sdk:write(COMMANDS .. "\n")
  return moonbox.json.decode(sdk:read() or error(sdk.stderr:read()))
end

local costs = {}
for round = 1 - WARM_UPS, BATCHES do
  for side, batch in ipairs { ourBatch, theirBatch } do
    local cost = batch()
    cost.requests, costs[side] = #service:report().requests, costs[side] or {}
    for key, total in pairs(round > 0 and cost or {}) do
      costs[side][key] = costs[side][key] or {}
      costs[side][key][round] = total / COMMANDS
    end
  end
end
for _, side in ipairs(costs) do
  for key, values in pairs(side) do
    side[key] = bench.median(values)
  end
end
sdk.stdin:close()
sdk:wait()
print(moonbox.json.encode(costs))
