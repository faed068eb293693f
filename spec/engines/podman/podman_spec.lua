local checks = require "spec.support.checks"
local docker = require "spec.support.docker"
local harness = require "spec.support.harness"
local moonbox = require "moonbox"

describe("the provider docker, on Podman's socket,", function()
  it("runs a session through a stop, a snapshot, a diff and a fork, and leaves nothing", function()
    local before = docker.inventory()
    checks.contains(harness.ok { "doctor", "--provider", "docker" }, "Podman")
    local sandbox = docker.define("pids = 40, cpus = 0.5"):session "one"
    docker.sh(sandbox, "echo first >file")
    sandbox:snapshot "first"
    sandbox:stop()
    docker.sh(sandbox, "echo second >file")
    assert.same({ { path = "/workspace/file", change = "modified", type = "file" } }, sandbox:diff "first")
    sandbox:restore "first"
    sandbox:deleteSnapshot "first"
    local fork = sandbox:fork()
    sandbox:pause()
    assert.same({ "first\n", "first\n" }, { sandbox:readFile "file", fork:readFile "file" })
    fork:destroy()
    sandbox:destroy()
    assert.same(before, docker.inventory())
  end)

  it("enforces a policy, and keeps its secret outside", function()
    local World = require "spec.support.network.world"
    World.backend = ('"docker", { image = %q,'):format(docker.IMAGE)
    local world = World.start()
    local _ <close> = require("moonbox.tasks").defer(function()
      world:stop()
    end)
    local rule = '{ transform = { { headers = { authorization = moonbox.secret "TOKEN" } } } }'
    local box =
      world:box(('{ allow = { ["api.test"] = { %s } }, caFile = CA }'):format(rule), { TOKEN = "hidden" })
    assert.equal("hidden", box:got("https://api.test").headers.authorization)
    assert.equal("000 000", box:statuses("a.test", "203.0.113.1"))
    checks.lacks(box:sh "env; cat /run/moonbox/*", "hidden")
  end)

  it("refuses a limit that Podman would drop", function()
    local definition = docker.define "memory = 64"
    local made, result = pcall(definition.createScoped, definition)
    if made then -- under cgroup v2 a box has the controller
      local sandbox <close> = result
      assert.equal("67108864\n", docker.sh(sandbox, "cat /sys/fs/cgroup/memory.max"))
    else
      checks.contains(result.message, "cannot enforce the option memory")
    end
  end)

  it("ends a throwaway with its caller", function()
    local sleep = checks.uniqueSleep()
    local caller = harness.start { "run", "-f", docker.definition(), "-c", sleep }
    checks.awaitRunning(sleep)
    caller:kill "KILL"
    checks.awaitGone(sleep)
    assert.same({}, moonbox.json.decode(harness.ok { "ls", "--json", "-f", docker.definition() }))
  end)
end)
