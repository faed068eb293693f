local assert = require "luassert"
local checks = require "spec.support.checks"
local cluster = require "spec.support.kubernetes.cluster"
local harness = require "spec.support.harness"
local moonbox = require "moonbox"

local function machine()
  return { env = { MOONBOX_HOME = harness.folder() } }
end

-- Makes a sandbox like that of `secret`, with these changes to its record.
local function plantCopy(secret, id, changes)
  local secrets = require "moonbox.providers.kubernetes.secrets"
  local where = { files = { cluster.KUBECONFIG }, namespace = secret.metadata.namespace }
  local record = require("moonbox.tables").copy(secrets.field(secret, "record"), changes)
  local api = require("moonbox.providers.kubernetes.cluster").at(where)
  assert(secrets.create(api, id, record, secrets.field(secret, "shape")))
end

return {
  {
    "racing machines get one sandbox, set up once, which each can list, change and remove",
    function()
      local count = harness.folder() .. "/count"
      local fields = ([[name = "raced", onSession = function(ctx)
        assert(io.open(%q, "a")):write("x"):close()
        ctx.use():run "echo half >>log; sleep 0.3; echo whole >>log"
      end]]):format(count)
      local machines, callers = {}, {}
      local function on(index, verb, ...)
        local file = harness.definition(cluster.fields('labels = { team = "raced" }', fields))
        return harness.ok({ verb, "-f", file, ... }, machines[index])
      end
      for index = 1, 4 do
        machines[index] = machine()
        callers[index] = function()
          return on(index, "run", "-s", "work", "-c", "cat log")
        end
      end
      assert.same(
        { "half\nwhole\n", "half\nwhole\n", "half\nwhole\n", "half\nwhole\n" },
        moonbox.all(callers)
      )
      assert.equal("x", moonbox.fs.readFile(count))
      assert.equal(3, #cluster.get("pods,pvc,secrets -l team=raced").items)
      machines[5] = machine()
      checks.contains(on(5, "ls"):gsub("%s+", " "), " work kubernetes running ")
      on(1, "stop", "-s", "work")
      assert.equal("half\nwhole\n", on(2, "run", "-s", "work", "-c", "cat log"))
      on(5, "rm", "-s", "work")
      checks.lacks(on(2, "ls"), " work ")
    end,
  },
  {
    "another machine's gc removes what lost machines have left, and nothing else",
    function()
      cluster.namespace "left"
      local file = harness.definition(cluster.fields('namespace = "left", ttl = "1h"', 'name = "left"'))
      local lost = machine()
      lost.env.KUBECONFIG = cluster.KUBECONFIG
      moonbox.all {
        function()
          harness.ok({ "run", "-f", file, "-s", "kept", "--", "true" }, lost)
        end,
        function()
          local caller = moonbox.process.spawn {
            argv = {
              "unshare",
              "--pid",
              "--kill-child",
              "--mount-proc",
              harness.program,
              "run",
              "-f",
              file,
              "-c",
              "echo ready; sleep 600",
            },
            env = machine().env,
          }
          checks.readUntil(caller, "ready")
          caller:kill "KILL"
          caller:wait()
        end,
      }
      checks.contains(harness.ok({ "ls" }, lost), " kept ")
      local pod = cluster.kubectl("-n left get pods -o name"):match "%S+%.once"
      cluster.await("-n left --for jsonpath={.status.phase}=Succeeded " .. pod)
      local kept = cluster.get("-n left secrets").items[1]
      plantCopy(kept, "expired", { createdAt = 1000 })
      plantCopy(kept, "abandoned", { settingUp = { claim = "lost", at = 1000 } })
      plantCopy(kept, "making", { settingUp = { claim = "busy", at = os.time() * 1000 } })
      plantCopy(kept, "foreign", { createdAt = 1000, scope = "name:other" })
      local removed = harness.ok({ "gc", "-f", file }, machine())
      checks.contains(removed, "expired", "abandoned", pod:match "sandbox%-(.*)%.once")
      assert.equal(
        ("secret/sandbox-foreign\nsecret/sandbox-making\nsecret/%s\n"):format(kept.metadata.name),
        cluster.kubectl "-n left get secrets -o name"
      )
      harness.ok({ "rm", "-f", file, "-s", "kept" }, lost)
      cluster.awaitNone "-n left pods,pvc"
    end,
  },
  {
    "a pod that is deleted, evicted or killed in mid-work fails the call, and the next has the files",
    function()
      local file = harness.definition(
        cluster.fields(nil, 'onResume = function(ctx) ctx.use():run "echo resumed >>log" end')
      )
      local function arguments(verb, ...)
        return { verb, "-f", file, "-s", "lost", ... }
      end
      local ends = {
        function(pod)
          cluster.kubectl("delete --wait=false pod " .. pod)
        end,
        function(pod)
          local eviction = { apiVersion = "policy/v1", kind = "Eviction", metadata = { name = pod } }
          cluster.kubectl(
            ("create -f - --raw /api/v1/namespaces/default/pods/%s/eviction"):format(pod),
            moonbox.json.encode(eviction)
          )
        end,
        function(pod)
          cluster.killContainer(pod, "containerStatuses")
        end,
      }
      for _, finish in ipairs(ends) do
        local working = harness.start(arguments("run", "-c", "echo work >>log; echo ready; sleep 600"))
        checks.readUntil(working, "ready")
        finish(moonbox.json.decode(harness.ok(arguments "inspect")).pod)
        assert.not_equal(0, working:wait().exitCode)
      end
      local result = harness.cli(arguments("run", "-c", "cat log"))
      assert.equal(("work\nresumed\n"):rep(3), result.stdout, result.stderr)
      checks.contains(result.stderr, "pod was lost", "137")
      harness.ok(arguments "rm")
    end,
  },
}
