local cases = require "spec.support.hosted.cases"
local harness = require "spec.support.harness"
local hosted = require "spec.support.hosted.stand_in"
local moonbox = require "moonbox"
local tables = require "moonbox.tables"
local vendors = require "spec.support.hosted.vendors"

describe("computesdk, with the package for E2B,", function()
  local service = cases.use(_ENV, vendors.computesdk)
  local RUN = { "run", "--provider", "computesdk", "-s", "s", "-c" }

  local function inject(route, fault)
    service:inject(tables.copy(service.routes[route], fault))
  end

  local function run(command, machine)
    return harness.cli(tables.joined(RUN, { command }), machine)
  end

  cases.commands(_ENV, service)

  it("passes the contract", function()
    service:expectContract(
      "journaledExec users stop terminals snapshots templates pause hostCommands edgeEgressEnforcement previewUrls isolation",
      hosted.without { "any name works", "long output keeps" }
    )
  end)

  it("says what to set or to install", function()
    for words, env in pairs {
      ["needs MOONBOX_COMPUTESDK_PROVIDER"] = { MOONBOX_COMPUTESDK_PROVIDER = "" },
      ["not the name"] = { MOONBOX_COMPUTESDK_PROVIDER = "../e2b" },
      ["npm install %-%-prefix /.* @computesdk/modal"] = { MOONBOX_COMPUTESDK_PROVIDER = "modal" },
      ["install Node.js"] = { PATH = harness.folder() },
      ["e2b failed: Missing E2B API key"] = { E2B_API_KEY = "" },
    } do
      local result = run("true", service:machine(tables.copy(env, { XDG_DATA_HOME = harness.folder() })))
      assert.equal(125, result.exitCode)
      assert.matches(words, result.stderr)
    end
    assert.same({}, service:report().requests)
  end)

  it("works on moonbox serve with nothing between, from a folder that the definition names", function()
    local packages = service.env.NODE_PATH:match "^(.*)/"
    local machine =
      service:machine(tables.copy(vendors.e2bEnv(service.server.url, service.key), { NODE_PATH = "" }))
    local file =
      harness.definition(('{ backend = moonbox.backend("computesdk", { packages = %q }) }'):format(packages))
    assert.equal("\0\255", harness.ok({ "run", "-f", file, "-s", "s", "-c", [[printf '\0\377']] }, machine))
    local id = moonbox.json.decode(harness.ok({ "ls", "--json" }, machine))[1].id
    harness.ok({ "rm", "--provider", "computesdk", "--id", id }, machine)
    assert.same({}, service:report().sandboxes)
  end)

  it(
    "keeps a session through a refusal, its credential to itself, and renews a session that has gone",
    function()
      local machine = service:machine { MOONBOX_DEBUG = "1" }
      local seen = run("echo kept >file; env; cat /proc/[0-9]*/environ; echo looked", machine).stdout
      assert.matches("looked\n$", seen)
      service:inject { match = "/connect$", status = 401 }
      local refused = run("cat file", machine)
      assert.matches("401", refused.stderr)
      local state = moonbox.process.run { argv = { "grep", "-r", "", machine.env.MOONBOX_HOME } }
      assert.not_matches(service.key, seen .. refused.stderr .. state.stdout, 1, true)
      assert.equal("kept\n", run("cat file", machine).stdout)
      service:clear()
      local anew = run("ls; echo new", machine)
      assert.equal("new\n", anew.stdout)
      assert.matches("no longer has", anew.stderr)
    end
  )

  it("does not take an outage for a sandbox that is gone or removed", function()
    local definition = service:define()
    local id = definition:create().id
    service:inject { match = "/connect$", status = 500, times = 2 }
    assert.equal("ok\n", definition:resume(id):run("echo ok").stdout)
    inject("remove", { status = 403 })
    assert.equal("authentication", harness.failure(definition.provider.destroy, id).code)
    definition.provider.destroy(id)
    assert.same({}, service:report().sandboxes)
  end)

  it("keeps a sandbox until its ttl is over, where a package hides why it is not found", function()
    local packages = harness.folder {
      ["node_modules/@computesdk/mute/index.js"] = [[
        const made = { sandboxId: "s", runCommand: async (text) => ({ stdout: `${text.match(/\S{36};/)[0].slice(0, -1)}ready\n`.repeat(2) }) };
        exports.mute = () => ({ sandbox: { create: async () => made, getById: async () => null, destroy() {} } });]],
    }
    local function resumeAfter(ttl)
      local definition = service:define { service = "mute", packages = packages, ttl = ttl }
      local sandbox <close> = definition:createScoped()
      return harness.failure(definition.resume, definition, sandbox.id).code
    end
    assert.same({ "unavailable", "not_found" }, { resumeAfter "1h", resumeAfter "1ms" })
  end)

  it("runs a command once, whatever becomes of its answer", function()
    local sandbox = service:define():create()
    local faults =
      { { status = 429, headers = { ["Retry-After"] = "0.1" } }, { cut = '"end"' }, { drop = true } }
    for runs, fault in ipairs(faults) do
      inject("command", fault)
      local ok, result = pcall(sandbox.run, sandbox, "echo ran >>runs; sleep 0.1; echo done")
      assert.is_true(
        ok and result.stdout == "done\n" or runs > 1 and result.code == "unavailable",
        tostring(result)
      )
      assert.equal(("ran\n"):rep(runs), sandbox:readFile "runs")
    end
  end)

  it("removes the throwaway sandbox of a caller that is killed", function()
    local caller <close> =
      harness.start({ "run", "--provider", "computesdk", "-c", "echo up; sleep 60" }, service:machine())
    assert.equal("up\n", caller:read())
    caller:kill "KILL"
    harness.eventually(function()
      return not service:report().sandboxes[1]
    end)
  end)

  it("starts its Node program again once that has ended", function()
    local sandbox = service:define():create()
    local pid = sandbox:raw().pid
    assert.equal(0, moonbox.process.run({ command = "kill " .. pid }).exitCode)
    harness.eventually(function()
      return not require("moonbox.core.fs").stat("/proc/" .. pid)
    end)
    assert.equal("ok\n", sandbox:run("echo ok").stdout)
  end)

  it("leaves nothing behind a create that fails or is late", function()
    local definition = service:define()
    for route, fault in pairs { create = { status = 500, acts = true }, anyInside = { status = 403 } } do
      inject(route, fault)
      harness.failure(definition.create, definition)
      assert.same({}, service:report().sandboxes)
    end
    inject("create", { delay = 0.3 })
    local hasty = service:define { startupTimeoutMs = 100 }
    assert.equal("timeout", harness.failure(hasty.create, hasty).code)
    local requests = ""
    harness.eventually(function()
      local report = service:report()
      requests = requests .. moonbox.json.encode(report.requests)
      return requests:find "DELETE" and not report.sandboxes[1]
    end)
  end)
end)
