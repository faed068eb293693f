-- Runs inside the virtual machine, once for each way in which a user comes by a cgroup.
local harness = require "spec.support.harness"
local moonbox = require "moonbox"

describe("limits with a cgroup", function()
  require "spec.support.limit_cases" { memory = "cgroup", pids = "cgroup" }

  it("holds commands to cpus, and removes the cgroup with the sandbox", function()
    local file = harness.definition '{ backend = moonbox.backend("native", { cpus = 0.1 }) }'
    local sandbox = moonbox.load(file):session "cpus"
    assert.equal("10000 100000\n", sandbox:readFile "/sys/fs/cgroup/cpu.max")
    sandbox:run { command = "while :; do :; done", timeoutMs = 1000 }
    assert.matches("nr_throttled [1-9]", sandbox:readFile "/sys/fs/cgroup/cpu.stat")
    assert.not_equal(
      0,
      sandbox:run({ command = "echo max > /sys/fs/cgroup/cpu.max", user = "root" }).exitCode
    )

    local cgroup = moonbox.json.decode(moonbox.fs.readFile(sandbox:raw().directory .. "/limits.json")).cgroup
    assert.matches(os.getenv "SPEC_CGROUP_PATTERN", cgroup)
    assert.is_table(moonbox.fs.stat(cgroup))
    sandbox:destroy()
    harness.eventually(function()
      return not moonbox.fs.stat(cgroup)
    end, "the cgroup to go")
  end)
end)
