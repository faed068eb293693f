local assert = require "luassert"
local checks = require "spec.support.checks"
local cluster = require "spec.support.kubernetes.cluster"
local harness = require "spec.support.harness"
local moonbox = require "moonbox"

return {
  {
    "an idle sandbox gives up its pod, and an id alone starts it with the options that it had",
    function()
      local options = 'idleTimeoutMs = 200, cpus = 0.5, nodeSelector = { ["kubernetes.io/os"] = "linux" }'
      local file = harness.definition(cluster.fields(options))
      harness.ok { "run", "-f", file, "-s", "idle", "-c", "echo kept >file" }
      local facts = moonbox.json.decode(harness.ok { "inspect", "-f", file, "-s", "idle" })
      cluster.await("--for jsonpath={.status.phase}=Succeeded pod/" .. facts.pod)
      local stranger = { env = { MOONBOX_HOME = harness.folder(), KUBECONFIG = cluster.KUBECONFIG } }
      local byId = { "--provider", "kubernetes", "--id", facts.id }
      assert.equal("kept\n", harness.ok({ "run", "-c", "cat file", table.unpack(byId) }, stranger))
      local pod = cluster.get("pod " .. facts.pod).spec
      assert.same(
        { "500m", "linux" },
        { pod.containers[1].resources.limits.cpu, pod.nodeSelector["kubernetes.io/os"] }
      )
      harness.ok({ "rm", table.unpack(byId) }, stranger)
    end,
  },
  {
    "a throwaway has the image's variables and host commands, and goes with a caller that is killed",
    function()
      local commands = "commands = { greet = function(ctx) return { stdout = 'hello ' .. ctx.args[1] } end }"
      local file = harness.definition(cluster.fields('labels = { team = "once" }', commands))
      local caller = harness.start { "run", "-f", file, "-c", "greet $FROM_IMAGE; sleep 600" }
      checks.readUntil(caller, "hello yes")
      assert.equal(1, #cluster.get("pods,pvc,secrets -l team=once").items)
      caller:kill "KILL"
      caller:wait()
      cluster.awaitNone "pods -l team=once"
      assert.equal("hello a", harness.ok { "run", "-f", file, "-s", "commands", "--", "greet", "a" })
      harness.ok { "rm", "-f", file, "-s", "commands" }
    end,
  },
  {
    "a sandbox that nobody uses is removed when its term is up",
    function()
      local term =
        'lifecycle = { expirationPolicies = { { type = "ttl-idle", value = "1s", action = "delete" } } }'
      local file = harness.definition(cluster.fields('labels = { team = "brief" }, ' .. term))
      assert.equal("used\n", harness.ok { "run", "-f", file, "-s", "brief", "-c", "sleep 2; echo used" })
      cluster.awaitNone "secrets -l team=brief"
    end,
  },
  {
    "a new sandbox has the workspace, and a volume outlives it",
    function()
      local workspace = harness.folder { ["d/seed"] = "seed", [".gitignore"] = "ignored", ignored = "" }
      local definition = cluster.define(
        { volumes = { { name = "Cache", mountPath = "/cache" } } },
        { workspace = workspace }
      )
      do
        local first <close> = definition:createScoped()
        assert.same({ "seed" }, { first:readFile "d/seed", first:readFile "ignored" })
        first:writeFile("/cache/file", "kept")
      end
      local second <close> = definition:createScoped()
      assert.equal("kept", second:readFile "/cache/file")
    end,
  },
}
