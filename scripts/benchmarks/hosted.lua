---A small command on each hosted provider, beside the vendor's SDK on the same stand-in. To add one,
---give it an entry in spec/support/hosted/{vendors,sdks}.lua and in support/hosted_sdk.mjs.
local moonbox = require "moonbox"

local providers = { "blaxel", "e2b" }

---@param bench Bench
return function(bench)
  for _, provider in ipairs(providers) do
    local scratch = bench.scratch .. "/hosted-" .. provider
    moonbox.fs.makeDir(scratch)
    local result = moonbox.process.run {
      argv = { bench.program, "script", bench.root .. "/scripts/benchmarks/support/hosted.lua", provider },
      env = { SPEC_ROOT = bench.root, SPEC_SCRATCH = scratch, MOONBOX_HOME = scratch .. "/state" },
    }
    assert(result.exitCode == 0, result.stderr)
    local ours, theirs = table.unpack(moonbox.json.decode(result.stdout))
    for _, row in ipairs {
      { key = "requests", what = "round trips", unit = "requests", atMost = 1 },
      { key = "cpuMs", what = "the client's processor time", atMost = 0.5 },
      { key = "wallMs", what = "from start to end, with the sandbox's work" },
    } do
      bench.report {
        work = ("`%s`, `echo hi`: %s"):format(provider, row.what),
        ours = ours[row.key],
        unit = row.unit,
        peer = "its SDK",
        theirs = theirs[row.key],
        atMost = row.atMost,
      }
    end
  end
end
