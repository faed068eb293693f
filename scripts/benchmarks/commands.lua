---Starting sandboxes and commands, and what an idle sandbox costs.
local moonbox = require "moonbox"

local echo = { "/bin/echo", "hi" }

---@param bench Bench
local function wholeProcess(bench)
  local definition = { "-f", bench.root .. "/examples/hello/sandbox.lua" }
  -- The kernel takes a sandbox's namespaces apart after its caller is gone. The next must not pay.
  local function settle()
    moonbox.sleep(2)
  end
  bench.output { bench.program, "run", "-s", "live", "-c", "true" }
  local bubblewrap, throwaway, live, withFile = bench.compare(400, {
    bench.command(bench.bubblewrap, echo),
    bench.command({ bench.program, "run", "--" }, echo),
    bench.command({ bench.program, "run", "-s", "live", "--" }, echo),
    bench.command({ bench.program, "run" }, definition, { "-s", "live", "--" }, echo),
  }, settle)
  for _, row in ipairs {
    { work = "`run`, throwaway sandbox", ours = throwaway, atMost = 1.2 },
    { work = "`run -s`, live sandbox", ours = live, atMost = 0.5 },
    { work = "`run -f -s`, live sandbox", ours = withFile, atMost = 0.5 },
  } do
    row.peer, row.theirs = "bubblewrap", bubblewrap
    bench.report(row)
  end
end

---@param bench Bench
local function fromLua(bench)
  local sandbox <close> = moonbox.defineSandbox():createScoped()
  local ours, bare = bench.compare(3000, {
    function()
      assert(sandbox:run({ argv = echo }).stdout == "hi\n")
    end,
    bench.command(echo),
  })
  bench.report { work = "`sb:run` from Lua", ours = ours, peer = "posix_spawn", theirs = bare, atMost = 1.4 }
end

---@param pid integer
---@param file string
---@param pattern string
---@return integer
local function sumOf(pid, file, pattern)
  local sum = 0
  for number in assert(moonbox.fs.readFile(("/proc/%d/%s"):format(pid, file))):gmatch(pattern) do
    sum = sum + tonumber(number)
  end
  return sum
end

---Its only process is the guest. It has done some work, and no other guest shares its pages.
---@param bench Bench
local function idle(bench)
  local sandbox <close> = moonbox.defineSandbox():createScoped()
  sandbox:run "head -c 10000000 /dev/zero | tee large"
  sandbox:readFile "large"
  sandbox:shutdown()
  local guest = assert(require("moonbox.core.child").holderOf(sandbox:raw().directory .. "/jobs")):pid()
  moonbox.sleep(300)
  local switches = sumOf(guest, "status", "ctxt_switches:%s*(%d+)")
  moonbox.sleep(3000)
  switches = sumOf(guest, "status", "ctxt_switches:%s*(%d+)") - switches
  bench.report {
    work = "idle sandbox, PSS",
    ours = sumOf(guest, "smaps_rollup", "\nPss:%s*(%d+)") / 1024,
    unit = "MiB",
    atMost = 1.5,
  }
  bench.report { work = "idle sandbox, in 3 s", ours = switches, unit = "wake-ups", atMost = 0 }
end

---@param bench Bench
return function(bench)
  idle(bench)
  wholeProcess(bench)
  fromLua(bench)
end
