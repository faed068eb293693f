-- `moonbox serve` in the cluster, from the manifests of examples/kubernetes.
local assert = require "luassert"
local cluster = require "spec.support.kubernetes.cluster"
local harness = require "spec.support.harness"
local moonbox = require "moonbox"
local serve = require "spec.support.serve"

local servers, replicas = {}, nil

local function via(index, box)
  return servers[index]:box { sandboxID = box.id, envdAccessToken = box.token }
end

return {
  {
    "any of three serves a sandbox that another has made",
    function()
      replicas = cluster.deploy(harness.root, harness.folder(), serve.KEY)
      for index, replica in ipairs(replicas) do
        servers[index] = serve.at(replica.url)
      end
      local box = servers[1]:create { metadata = { job = "a" }, envVars = { WORD = "shared" } }
      assert.equal(0, via(2, box):run("echo $WORD >/workspace/file").exitCode)
      local byToken = { ["E2b-Sandbox-Id"] = false }
      assert.equal(
        "shared\n",
        (select(2, via(3, box):call("GET", "/files?path=/workspace/file", nil, byToken)))
      )
      assert.equal(
        401,
        (via(3, box):call("GET", "/files?path=/workspace/file", nil, { ["X-Access-Token"] = "no" }))
      )
      local service = serve.at("http://" .. cluster.get("-n moonbox service moonbox").spec.clusterIP)
      assert.equal(box.id, service:ok("GET", "/v2/sandboxes?metadata=job%3Da")[1].sandboxID)

      servers[2]:ok("PUT", box.path .. "/network", { allow_internet_access = false })
      box:run "getent hosts a.test || ping -c 1 a.test"
      assert.equal("refused", servers[3]:ok("GET", box.path .. "/network/log")[1].decision)

      servers[2]:ok("POST", box.path .. "/pause", {})
      assert.equal("paused", servers[1]:ok("GET", box.path).state)
      servers[3]:ok("POST", box.path .. "/connect", { timeout = 300 })
      assert.equal("shared\n", box:run("cat /workspace/file").stdout)
      servers[3]:ok("DELETE", box.path)
      assert.equal(404, (servers[1]:call("GET", box.path)))
    end,
  },
  {
    "their namespace admits no pod that has the node's files or ports, or all system calls",
    function()
      local container = 'podTemplate = { spec = { containers = { { name = "sandbox", %s } } } }'
      for words, template in pairs {
        ["mounts nothing of its node"] = cluster.NODE_TOOLS,
        ["takes no port"] = container:format "ports = { { containerPort = 80, hostPort = 80 } }",
        ["keeps its seccomp"] = container:format 'securityContext = { seccompProfile = { type = "Unconfined" } }',
      } do
        local file = harness.definition(cluster.fields('namespace = "sandboxes", ' .. template))
        assert.matches(words, harness.cli({ "run", "-f", file, "--", "true" }).stderr)
      end
    end,
  },
  {
    "one request that reaches all of them makes one sandbox",
    function()
      local requests = {}
      for index, server in ipairs(servers) do
        requests[index] = function()
          return server:ok("POST", "/v2/sandboxes", { templateID = "base" }, { ["Idempotency-Key"] = "k" }).sandboxID
        end
      end
      local ids = moonbox.all(requests)
      assert.same({ ids[1], ids[1], ids[1] }, ids)
      servers[2]:ok("DELETE", "/sandboxes/" .. ids[1])
    end,
  },
  {
    "a process and a timeout outlast the replica that took them",
    function()
      local box = servers[1]:create()
      local _, pid, response = box:start "until test -e /tmp/go; do sleep 0.05; done; echo done; exit 3"
      cluster.killContainer(replicas[1].pod, "containerStatuses", "moonbox")
      response:close()
      local events = via(2, box):stream("/process.Process/Connect", { process = { pid = pid } })
      events()
      via(2, box):run "touch /tmp/go"
      local result = serve.gather(events)
      assert.same({ "done\n", 3 }, { result.stdout, result.exitCode })

      servers[2]:ok("POST", box.path .. "/timeout", { timeout = 3 })
      cluster.killContainer(replicas[2].pod, "containerStatuses", "moonbox")
      cluster.awaitNone "-n sandboxes secrets"
      cluster.kubectl "-n moonbox delete deployment moonbox"
    end,
  },
}
