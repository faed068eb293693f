-- scripts/spec turns cgroups off, so that no spec touches the machine's. spec/clients/cgroup_spec.lua
-- tests them in a virtual machine.
local harness = require "spec.support.harness"
local moonbox = require "moonbox"

describe("limits with no cgroup", function()
  require "spec.support.limit_cases" { memory = "watchdog", pids = "rlimit" }

  it("refuses cpus, and leaves no sandbox", function()
    local file = harness.definition '{ backend = moonbox.backend("native", { cpus = 1 }) }'
    local result = harness.cli { "run", "-f", file, "-s", "cpus", "-c", "echo ran" }
    assert.same({ 125, "" }, { result.exitCode, result.stdout })
    assert.matches("cpus cannot be enforced", result.stderr)
    assert.same({}, moonbox.load(file):list())
  end)

  it("caps processes with no option set, beyond the sandbox's power to undo", function()
    local output = harness.ok { "run", "-u", "root", "-c", "ulimit -u unlimited 2>/dev/null; ulimit -Hu" }
    assert.is_true(tonumber(output) <= 4096)
  end)

  it("says that a live sandbox differs, and applies the change at its next start", function()
    local file = harness.definition '{ backend = moonbox.backend("native", { pids = 50 }) }'
    local function cap(...)
      local result = harness.cli { "run", "-c", "ulimit -u", ... }
      return tonumber(result.stdout) // 10, result.stderr
    end
    assert.same({ 5, "" }, { cap("-f", file, "-s", "edit") })
    moonbox.fs.writeFile(file, (moonbox.fs.readFile(file):gsub("50", "70")))
    local tens, said = cap("-f", file, "-s", "edit")
    assert.equal(5, tens)
    assert.matches("pids.*next start", said)

    harness.ok { "stop", "-f", file, "-s", "edit" }
    assert.same({ 7, "" }, { cap("-f", file, "-s", "edit") })
    harness.ok { "stop", "-f", file, "-s", "edit" }
    -- Waking it with no definition at hand must not lift its limits.
    local id = moonbox.load(file):list()[1].id
    assert.same({ 7, "" }, { cap("--id", id) })
    harness.ok { "stop", "--id", id }
    assert.same({ 7, "" }, { cap("--id", id, "--provider", "Native") })
  end)
end)
