---Waking a stopped sandbox, and a thousand live ones.
local child = require "moonbox.core.child"
local moonbox = require "moonbox"

local echo = { "--", "/bin/echo", "hi" }

---@param bench Bench
local function waking(bench)
  bench.output { bench.program, "run", "-s", "sleeper", "-c", "true" }
  local stop = bench.command { bench.program, "stop", "-s", "sleeper" }
  local woken, throwaway = bench.compare(200, {
    bench.command({ bench.program, "run", "-s", "sleeper" }, echo),
    bench.command({ bench.program, "run" }, echo),
  }, function()
    stop()
    moonbox.sleep(2)
  end)
  bench.report {
    work = "waking a stopped sandbox",
    ours = woken,
    peer = "throwaway",
    theirs = throwaway,
    atMost = 1,
  }
end

---@return number # MiB that programs could still be given, which leaves out the kernel's own.
local function availableMemory()
  return tonumber(assert(moonbox.fs.readFile "/proc/meminfo"):match "MemAvailable:%s*(%d+)") / 1024
end

---@param bench Bench
local function crowd(bench)
  local file = bench.scratch .. "/crowd.lua"
  moonbox.fs.writeFile(file, 'return require("moonbox").defineSandbox {}')
  local definition, pids = moonbox.load(file), {}
  local function growTo(count)
    for index = #pids + 1, count do
      local sandbox <close> = definition:session("s" .. index)
      sandbox:run { argv = { "/bin/true" } }
      pids[index] = assert(child.holderOf(sandbox:raw().directory .. "/jobs")):pid()
    end
  end
  -- Beside a bare command each time, since the two figures cannot be taken in turn.
  local function opening()
    local ours, bare = bench.compare(300, {
      bench.command({ bench.program, "run", "-f", file, "-s", "s5" }, echo),
      bench.command { "/bin/echo", "hi" },
    })
    return ours, bare
  end
  local before = availableMemory()
  growTo(10)
  local few, bareBefore = opening()
  growTo(1000)
  local many, bareAfter = opening()
  local pss = 0
  for _, pid in ipairs(pids) do
    pss = pss
      + tonumber(assert(moonbox.fs.readFile(("/proc/%d/smaps_rollup"):format(pid))):match "\nPss:%s*(%d+)")
        / 1024
  end
  bench.report { work = "1,000 live sandboxes, PSS", ours = pss, unit = "MiB", atMost = 1536 }
  bench.report {
    work = "the same with the kernel's share",
    ours = before - availableMemory(),
    unit = "MiB",
    atMost = 1536,
  }
  bench.report {
    work = "a command in one of 1,000",
    ours = many,
    peer = "in one of 10",
    theirs = few * bareAfter / bareBefore,
    atMost = 1.1,
  }
  for _, listing in ipairs(definition:list()) do
    definition:resume(listing.id):destroy()
  end
end

---@param bench Bench
return function(bench)
  waking(bench)
  crowd(bench)
end
