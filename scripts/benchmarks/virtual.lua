---The virtual shell beside just-bash, timed inside its own process, and real bash with the GNU tools.
local moonbox = require "moonbox"

local JUST_BASH = { ["just-bash"] = "3.6.0" }
local LINES = 100000

local workloads = {
  {
    work = "a loop of 10,000 turns",
    script = "s=0; for ((i = 0; i < 10000; i++)); do s=$((s + i)); done; echo $s",
  },
  {
    work = "the same with `while [ ]` and a function",
    script = 'f() { s=$((s + $1)); }; i=0; while [ "$i" -lt 10000 ]; do f "$i"; i=$((i + 1)); done; echo $s',
  },
  { work = "`grep \\| sort \\| head`, 100,000 lines", script = "grep error log | sort | head -n 5" },
  { work = "an `awk` sum, 100,000 lines", script = "awk '{ sum += $4 } END { print sum }' log" },
}

---@return string
local function sampleLog()
  math.randomseed(1)
  local levels, lines = { "info", "warn", "error", "debug" }, {}
  for index = 1, LINES do
    lines[index] = ("%08d %s user%d %d\n"):format(
      math.random(1 << 24),
      levels[math.random(#levels)],
      math.random(500),
      math.random(1000)
    )
  end
  return table.concat(lines)
end

---A function that has just-bash run a script some times, and gives its output and the median time.
---@param bench Bench
---@return fun(script: string, times: integer): string, number
---@return moonbox.HostProcess
local function startJustBash(bench)
  local npm = dofile(bench.root .. "/spec/support/npm.lua")
  local driver = bench.root .. "/scripts/benchmarks/support/just_bash.mjs"
  local node = moonbox.process.spawn { argv = { npm.bin() .. "/node", driver, npm.install(JUST_BASH) } }
  return function(script, times)
    node:write(moonbox.json.encode { script = script, times = times } .. "\n")
    local answer = moonbox.json.decode(assert(node:read()))
    return answer.stdout, answer.ms
  end,
    node
end

---@param bench Bench
return function(bench)
  local log = sampleLog()
  moonbox.fs.writeFile("log", log)
  local sandbox <close> = moonbox.defineSandbox({ backend = "virtual" }):createScoped()
  sandbox:writeFile("log", log)
  local justBash, _ <close> = startJustBash(bench)

  for _, workload in ipairs(workloads) do
    local expected = bench.output { "bash", "-c", workload.script }
    local ours, real = bench.compare(30, {
      function()
        assert(sandbox:run(workload.script).stdout == expected)
      end,
      bench.command { "bash", "-c", workload.script },
    })
    local printed, theirs = justBash(workload.script, 7)
    assert(printed == expected, printed)
    bench.report { work = workload.work, ours = ours, peer = "just-bash", theirs = theirs, atMost = 0.1 }
    bench.report { work = workload.work, ours = ours, peer = "bash", theirs = real, atMost = 1.5 }
  end

  local ours, theirs = {}, {}
  for round = 1, 5 do
    ours[round] = bench.compare(1000, {
      function()
        assert(sandbox:run("echo hi").stdout == "hi\n")
      end,
    })
    theirs[round] = select(2, justBash("echo hi", 1000))
  end
  bench.report {
    work = '`sb:run "echo hi"`',
    ours = bench.median(ours),
    peer = "just-bash",
    theirs = bench.median(theirs),
    atMost = 0.25,
  }
end
