-- Namespaces whose Pod Security level forbids what the gateway needs.
local assert = require "luassert"
local checks = require "spec.support.checks"
local cluster = require "spec.support.kubernetes.cluster"
local harness = require "spec.support.harness"
local moonbox = require "moonbox"

local function run(options, ...)
  return harness.cli { "run", "-f", harness.definition(cluster.fields(options)), "-c", "echo ran", ... }
end

return {
  {
    "baseline needs consent to an open network, which covers no secret",
    function()
      cluster.namespace("baseline", "baseline")
      checks.refused(
        run 'namespace = "baseline"',
        125,
        "cannot be enforced",
        "NET_ADMIN",
        "allowUnenforcedEgress"
      )
      local file = harness.definition(cluster.fields 'namespace = "baseline", allowUnenforcedEgress = true')
      local result = harness.cli { "run", "-f", file, "-s", "open", "-c", "echo ran" }
      assert.equal("ran\n", result.stdout, result.stderr)
      checks.contains(result.stderr, "open network")
      assert.is_false(
        moonbox.json.decode(harness.ok { "inspect", "-f", file, "-s", "open" }).network.enforced
      )
      local sandbox = moonbox.load(file):session "open"
      local rule = { transform = { { headers = { authorization = "x" } } } }
      local failure =
        harness.failure(sandbox.setNetworkPolicy, sandbox, { allow = { ["a.test"] = { rule } } })
      assert.equal("capability_unsupported", failure.code)
      assert.equal(0, sandbox:run("true").exitCode)
      sandbox:destroy()
    end,
  },
  {
    "restricted runs the template that the manual gives",
    function()
      cluster.namespace("restricted", "restricted")
      local options = require("spec.support.manual.blocks").blockWith("docs/kubernetes.md", "gateway = false")
      local result = run('namespace = "restricted", ' .. options)
      assert.equal("ran\n", result.stdout, result.stderr)
    end,
  },
}
