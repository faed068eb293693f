local cases = require "spec.support.hosted.cases"
local harness = require "spec.support.harness"
local vendors = require "spec.support.hosted.vendors"

describe("cloudflare", function()
  local service = cases.use(_ENV, vendors.cloudflare)

  local function run(env)
    return harness.cli({ "run", "--provider", "cloudflare", "-c", "echo ok" }, service:machine(env))
  end

  cases.faults(_ENV, service)
  cases.commands(_ENV, service)

  it("needs consent to run without enforcing the policy, and the bridge's address", function()
    assert.matches("lacks edgeEgressEnforcement", run({ MOONBOX_ALLOW_UNENFORCED_EGRESS = "0" }).stderr)
    assert.matches("set CLOUDFLARE_SANDBOX_WORKER_URL", run({ CLOUDFLARE_SANDBOX_WORKER_URL = "" }).stderr)
    assert.same({}, service:report().requests)
    assert.equal("ok\n", run().stdout)
  end)

  it("checks the instance type against the container", function()
    assert.matches('no instance type "huge"', run({ MOONBOX_INSTANCE_TYPE = "huge" }).stderr)
    assert.same({}, service:report().requests)
    for _, name in ipairs { "lite", "standard-1" } do
      assert.matches("containers have 977", run({ MOONBOX_INSTANCE_TYPE = name }).stderr)
    end
    assert.same({}, service:report().sandboxes)
    assert.equal("ok\n", run({ MOONBOX_INSTANCE_TYPE = " Basic " }).stdout)
  end)

  it("runs nothing on the empty disk of a container that has slept", function()
    local sandbox = service:define():create()
    assert.is_false(sandbox.capabilities.durableFiles)
    sandbox:writeFile("file", "kept")
    sandbox:run "rm /tmp/.moonbox-disk"
    assert.equal("kept", sandbox:readFile "file")
    service:clear()
    assert.matches("files are gone", harness.failure(sandbox.run, sandbox, "true").message)
    assert.same({}, service:report().sandboxes)
  end)

  it("says so, and sets a session up anew, once its container has slept", function()
    local file = harness.definition [[{
      backend = "cloudflare", onSession = function(ctx) ctx.use():run "echo set up >>log" end,
    }]]
    local machine, visit =
      service:machine(), { "run", "-f", file, "-s", "s", "-c", "cat log; echo used >>log" }
    harness.ok(visit, machine)
    assert.equal("set up\nused\n", harness.ok(visit, machine))
    service:clear()
    local result = harness.cli(visit, machine)
    assert.equal("set up\n", result.stdout)
    assert.matches("no longer has the sandbox", result.stderr)
    assert.equal(1, #service:report().sandboxes)
    service:clear()
    harness.ok({ "rm", "-f", file, "-s", "s" }, machine)
    assert.same({ "[]\n", {} }, { harness.ok({ "ls", "--json" }, machine), service:report().sandboxes })
  end)

  it("waits for room in the pool, and runs the command once", function()
    local sandbox = service:define():create()
    local answer = { error = "instance limit reached", code = "capacity_exceeded" }
    service:inject { match = "/exec$", status = 503, answer = answer }
    assert.equal("ran\n", sandbox:run("echo ran >>runs; cat runs").stdout)
  end)

  it("moves large files that are no text, outside /workspace and under any name", function()
    local sandbox, path = service:define():create(), "/tmp/a%20b#?\255"
    local bytes = ("\0\255\r\n\239\187\191"):rep(1 << 20)
    sandbox:writeFile(path, bytes)
    assert.is_true(bytes == sandbox:readFile(path))
    assert.equal("", sandbox:run("ls -A").stdout)
  end)

  it("opens a port, which is public, only where the definition asks for that", function()
    local sandbox = service:define():create()
    assert.equal("capability_unsupported", harness.failure(sandbox.exposePort, sandbox, 8080).code)
    assert.matches("/8080$", service:define({ publicPorts = true }):create():exposePort(8080).url)
  end)
end)
