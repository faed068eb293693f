local checks = require "spec.support.checks"
local harness = require "spec.support.harness"
local moonbox = require "moonbox"

local SUPPORT = harness.root .. "/spec/support/faults/"
local SEED, OPERATIONS = os.getenv "FAULTS_SEED", os.getenv "FAULTS_OPERATIONS"

local function campaign(...)
  local folder = harness.folder()
  local result = moonbox.process.run {
    argv = { SUPPORT .. "enter.sh", folder, harness.program, "script", SUPPORT .. "campaign.lua", ... },
    env = { LUA_PATH = harness.root .. "/?.lua" },
    cwd = folder,
  }
  assert.equal(0, result.exitCode, result.stderr)
  return moonbox.json.decode(result.stdout)
end

describe("a campaign of faults", function()
  it("loses nothing and leaves nothing", function()
    local report = campaign(SEED, OPERATIONS)
    print(("seed %s: %s"):format(SEED, moonbox.json.encode(report.counts)))
    assert(#report.violations == 0, table.concat(report.violations, "\n"))
    assert.is_true(report.counts.acknowledged > report.counts.operations / 2)
  end)

  it("reports each kind of harm that is done behind its back", function()
    local found = "\n" .. table.concat(campaign(SEED, "0", "sabotage").violations, "\n")
    for _, kind in ipairs { "write", "set-up", "policy", "failure", "process", "mount", "descriptor", "folder" } do
      checks.contains(found, "\n" .. kind .. ": ")
    end
  end)
end)
