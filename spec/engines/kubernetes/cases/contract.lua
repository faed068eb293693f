local Suite = require "moonbox.contract.suite"
local assert = require "luassert"
local cluster = require "spec.support.kubernetes.cluster"
local contract = require "moonbox.contract"
local harness = require "spec.support.harness"
local moonbox = require "moonbox"

local lacking = { ["the provider lacks snapshots"] = true, ["the provider lacks templates"] = true }

return {
  {
    "holds, and leaves nothing in its namespace",
    function()
      cluster.namespace "contract"
      local base =
        moonbox.load(harness.definition(cluster.fields('namespace = "contract", ' .. cluster.NODE_TOOLS)))
      local cases, taken, problems = contract.cases(), 0, {}
      local function work()
        local suite <close> = Suite.new(base, 2 * harness.patienceMs)
        while cases[taken + 1] do
          taken = taken + 1
          local case = cases[taken]
          local outcome = suite:run(case)
          if outcome.status ~= "passed" and not lacking[outcome.reason] then
            problems[#problems + 1] = contract.title(case) .. ": " .. outcome.reason
          end
        end
      end
      moonbox.all { work, work, work }
      assert.equal("", table.concat(problems, "\n"))
      cluster.awaitNone "-n contract pods,pvc,secrets"
    end,
  },
}
