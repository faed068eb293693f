---Bulk data in and out of a sandbox.
local moonbox = require "moonbox"

local GIB = 1 << 30
local SOURCE = "dd if=/dev/zero bs=128K count=8192 status=none"
local SINK = "dd of=/dev/null bs=128K status=none"

---@param bench Bench
---@param work string
---@param peer string
---@param ours number Milliseconds for 1 GiB.
---@param theirs number
local function reportSpeed(bench, work, peer, ours, theirs)
  local function speed(ms)
    return GIB / 1e6 / (ms / 1000)
  end
  bench.report {
    work = work,
    ours = speed(ours),
    peer = peer,
    theirs = speed(theirs),
    unit = "MB/s",
    atLeast = 0.5,
  }
end

---@param bench Bench
---@param script string
---@return fun()
local function shell(bench, script)
  return bench.command { "sh", "-c", script, bench.program }
end

---@param bench Bench
local function pipes(bench)
  local pipe, stdout, stdin = bench.compare(5, {
    shell(bench, SOURCE .. " | " .. SINK),
    shell(bench, ('"$0" run -s bulk -- %s | %s'):format(SOURCE, SINK)),
    shell(bench, ('%s | "$0" run -s bulk -- %s'):format(SOURCE, SINK)),
  })
  reportSpeed(bench, "1 GiB through stdout", "pipe", stdout, pipe)
  reportSpeed(bench, "1 GiB through stdin", "pipe", stdin, pipe)
end

---@param bench Bench
---@param workspace string
local function largeFile(bench, workspace)
  shell(bench, SOURCE .. ' of=large && "$0" cp -s bulk large :large && sync')()
  local plain, inwards, outwards = bench.compare(5, {
    bench.command { "cp", "--reflink=never", "--sparse=never", "large", "copy" },
    bench.command { bench.program, "cp", "-s", "bulk", "large", ":copy" },
    bench.command { bench.program, "cp", "-s", "bulk", ":large", "copy" },
  }, bench.command { "rm", "-f", "copy", workspace .. "/copy" })
  reportSpeed(bench, "`cp` in, 1 GiB", "cp", inwards, plain)
  reportSpeed(bench, "`cp` out, 1 GiB", "cp", outwards, plain)

  local peak = 0
  for _, script in ipairs { "cp -s bulk large :copy", "cp -s bulk :large copy", "run -s bulk -- cat large" } do
    local said =
      bench.output { "sh", "-c", '/usr/bin/time -f %M "$0" ' .. script .. " 2>&1 >/dev/null", bench.program }
    peak = math.max(peak, tonumber(said) / 1024)
  end
  bench.report { work = "the caller's peak memory in these", ours = peak, unit = "MiB", atMost = 16 }
  bench.command { "rm", "large", "copy", workspace .. "/copy", workspace .. "/large" }()
end

---@param bench Bench
---@param workspace string
local function tree(bench, workspace)
  for index = 1, 10000 do
    moonbox.fs.writeFile(
      ("tree/%d/%d/%d.txt"):format(index % 20, index % 500, index),
      ("x"):rep(index % 8192)
    )
  end
  bench.output { bench.program, "cp", "-s", "bulk", "tree", ":tree" }
  local plain, inwards, outwards = bench.compare(5, {
    bench.command { "cp", "-a", "tree", "copy" },
    bench.command { bench.program, "cp", "-s", "bulk", "tree", ":copy" },
    bench.command { bench.program, "cp", "-s", "bulk", ":tree", "copy" },
  }, bench.command { "rm", "-rf", "copy", workspace .. "/copy" })
  bench.report { work = "`cp` in, 10,000 files", ours = inwards, peer = "cp -a", theirs = plain }
  bench.report { work = "`cp` out, 10,000 files", ours = outwards, peer = "cp -a", theirs = plain }
end

---@param bench Bench
return function(bench)
  bench.output { bench.program, "run", "-s", "bulk", "-c", "true" }
  local workspace = moonbox.json.decode(bench.output { bench.program, "inspect", "-s", "bulk" }).directory
    .. "/workspace"
  pipes(bench)
  largeFile(bench, workspace)
  tree(bench, workspace)
end
