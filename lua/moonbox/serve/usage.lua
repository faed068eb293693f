---What sandboxes use. One is sampled while it is in use or busy. After that the server lets go of
---it, so that it sleeps, and its definition's idle limits apply.
local core = require "moonbox.core.task"
local fs = require "moonbox.core.fs"
local json = require "moonbox.core.json"
local system = require "moonbox.core.system"
local tasks = require "moonbox.tasks"
local transport = require "moonbox.transport"
local wire = require "moonbox.serve.wire"

local usage = {}

local INTERVAL_MS, MOST_SAMPLES = 5000, 720
local SHORTEST_INTERVAL_MS = 500 -- processor time is counted in ticks of 10 ms
local QUIET_CPUS = 0.01 -- measuring takes a little itself

local hostCpus = select(2, (fs.readFile "/proc/stat" or ""):gsub("\ncpu%d", ""))
local hostMemoryMB = tonumber((fs.readFile "/proc/meminfo" or ""):match "MemTotal:%s*(%d+)" or 0) // 1024

---Where the definition sets no limit, the host's own size is the limit.
---@param definition moonbox.Definition
---@return integer cpus
---@return integer memoryMB
function usage.limits(definition)
  return math.ceil(definition.options.cpus or hostCpus), definition.options.memory or hostMemoryMB
end

---Needs the lease's `changing`.
---@param lease moonbox.serve.Lease
---@param sandbox? moonbox.Sandbox Nil where it is not to be woken.
---@return boolean busy
local function sample(lease, sandbox)
  local samples = lease.samples
  local last = samples[#samples]
  if not sandbox or lease.terms.paused then
    return false
  elseif last and system.time() - last.at < SHORTEST_INTERVAL_MS then
    return true
  end
  local now = tasks.within(INTERVAL_MS, "while the sandbox is measured", function()
    return transport.call(sandbox, "usage", { path = sandbox.workingDirectory })
  end)
  now.at = system.time()
  last = last or { at = lease.startedAt, cpuMs = 0 }
  now.busyCpus = math.max(0, now.cpuMs - last.cpuMs) / math.max(now.at - last.at, SHORTEST_INTERVAL_MS)
  samples[#samples + 1] = now
  if #samples > MOST_SAMPLES then
    table.remove(samples, 1)
  end
  return now.busyCpus > QUIET_CPUS
end

---@type table<moonbox.serve.Lease, boolean> True where it was used since its last sample.
local sampled = {}

---@param lease moonbox.serve.Lease
local function sampleUntilQuiet(lease)
  local _ <close> = tasks.defer(function()
    sampled[lease] = nil
  end)
  while true do
    sampled[lease] = false
    core.sleep(INTERVAL_MS)
    local _ <close> = lease:hold()
    local measured, busy = pcall(sample, lease, lease:connected())
    if not ((measured and busy) or sampled[lease] or next(lease.requests) or next(lease.watchers)) then
      if lease:attach().capabilities.journaledExec then -- else its processes need this handle
        lease:release()
      end
      return
    end
  end
end

---Notes that a sandbox is in use.
---@param lease moonbox.serve.Lease
function usage.follow(lease)
  if sampled[lease] == nil then
    tasks.spawn(function()
      sampleUntilQuiet(lease)
    end)
  end
  sampled[lease] = true
end

---@type moonbox.serve.Handler
function usage.report(request)
  local lease = request.lease
  local from, to = wire.wholeNumber(request, "start") or 0, wire.wholeNumber(request, "end") or math.huge
  local _ <close> = lease:hold()
  if not lease.terms.paused then
    usage.follow(lease)
    sample(lease, lease:wake())
  end
  local cpus, memoryMB = usage.limits(lease.definition)
  local list = json.array()
  for _, taken in ipairs(lease.samples) do
    local second = taken.at // 1000
    list[#list + 1] = second >= from
        and second <= to
        and {
          timestamp = wire.time(taken.at),
          timestampUnix = second,
          cpuCount = cpus,
          cpuUsedPct = math.min(100, math.floor(taken.busyCpus / cpus * 10000) / 100),
          memUsed = taken.privateBytes,
          memCache = taken.sharedBytes,
          memTotal = memoryMB << 20,
          diskUsed = (taken.size or 0) - (taken.freeBytes or 0),
          diskTotal = taken.size or 0,
        }
      or nil
  end
  wire.reply(request, 200, list)
end

return usage
