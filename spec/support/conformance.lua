-- Runs `moonbox conformance` with the test plugins at hand.
local harness = require "spec.support.harness"
local moonbox = require "moonbox"

local conformance = {}

conformance.plugins = harness.root .. "/spec/support/plugins"

-- Options for harness.cli, with a state folder that nothing else uses.
function conformance.isolated(options)
  options = options or {}
  options.env = { MOONBOX_PLUGIN_PATH = conformance.plugins, MOONBOX_HOME = harness.folder() }
  return options
end

-- The report, and the result of the call. No sandbox, snapshot or template may be left.
function conformance.run(arguments)
  local options = conformance.isolated { timeoutMs = 7 * harness.patienceMs }
  local result = harness.cli({ "conformance", "--json", table.unpack(arguments) }, options)
  local left = moonbox.process.run {
    command = "find . -path './sandboxes/*/*' ! -name .snapshots ! -name .templates",
    cwd = options.env.MOONBOX_HOME,
  }
  assert(left.stdout == "", "left behind: " .. left.stdout)
  assert(result.stdout ~= "", result.stderr)
  return moonbox.json.decode(result.stdout), result
end

-- "name: reason" for each case with this status, one a line.
function conformance.lines(report, status)
  local lines = {}
  for _, case in ipairs(report.cases) do
    lines[#lines + 1] = case.status == status and ("%s: %s\n"):format(case.name, case.reason) or nil
  end
  return table.concat(lines)
end

-- No case may fail, and none may be skipped but for lack of one of `lacking`.
function conformance.expectPass(arguments, lacking)
  local report, result = conformance.run(arguments)
  assert(report.failed == 0 and result.exitCode == 0, conformance.lines(report, "failed") .. result.stderr)
  local unexpected = conformance
    .lines(report, "skipped")
    :gsub("the sandbox has no", "the provider lacks")
    :gsub("[^\n]*: the provider lacks (%a+)\n", function(need)
      return (" " .. lacking .. " "):find(" " .. need .. " ") and "" or nil
    end)
  assert(unexpected == "", "skipped:\n" .. unexpected)
  return report
end

return conformance
