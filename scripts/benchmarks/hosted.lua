---A small command on each hosted provider, beside the vendor's SDK on the same stand-in. To add one,
---give it an entry in spec/support/hosted/{vendors,sdks}.lua and in support/hosted_sdk.mjs.
local moonbox = require "moonbox"

local providers = { "blaxel", "e2b", "daytona", "cloudflare", "computesdk" }

---Cloudflare has no client SDK.
local peers = { cloudflare = "Node's fetch" }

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
    local wrapsItsSdk = provider == "computesdk"
    for _, row in ipairs {
      { key = "requests", what = "round trips", unit = "requests", atMost = 1 },
      { key = "cpuMs", what = "the client's processor time", atMost = not wrapsItsSdk and 0.5 or nil },
      { key = "wallMs", what = "from start to end, with the sandbox's work" },
    } do
      bench.report {
        work = ("`%s`, `echo hi`: %s"):format(provider, row.what),
        ours = ours[row.key],
        unit = row.unit,
        peer = peers[provider] or "its SDK",
        theirs = theirs[row.key],
        atMost = row.atMost,
      }
    end
  end
end
