local cases = require "spec.support.hosted.cases"
local harness = require "spec.support.harness"
local vendors = require "spec.support.hosted.vendors"

describe("e2b", function()
  local service = cases.use(_ENV, vendors.e2b)

  local function created()
    return service:report().sandboxes[1]
  end

  cases.faults(_ENV, service)
  cases.sharing(_ENV, service)
  cases.headers(_ENV, service)
  cases.policies(_ENV, service, function()
    return created().network.allowOut
  end)

  it("works on moonbox serve with nothing between", function()
    local machine = service:machine(vendors.e2bEnv(service.server.url, service.key))
    local target = { "--provider", "e2b", "-s", "direct" }
    local function call(verb, ...)
      return harness.ok(require("moonbox.tables").joined({ verb, table.unpack(target) }, { ... }), machine)
    end
    assert.equal("\0\255", call("run", "-c", [[printf '\0\377' | tee file]]))
    call "pause"
    assert.equal("paused", created().state)
    call("snapshot", "before")
    call("fork", "copy")
    call("snapshot", "--rm", "before")
    target[4] = "copy"
    assert.equal("\0\255", call("run", "-c", "cat file"))
  end)

  it("is closed by default, pauses when idle, and opens as asked", function()
    local sandbox = service:define({ labels = { team = "a" } }):create()
    local detail = created()
    assert.same(
      { { denyOut = { "0.0.0.0/0" } }, "pause", "a" },
      { detail.network, detail.lifecycle.onTimeout, detail.metadata.team }
    )
    sandbox:pause()
    sandbox:setNetworkPolicy "allow-all"
    assert.is_nil(created().network)
    assert.matches(
      "cannot be false",
      harness.failure(service.define, service, { idleTimeoutMs = false }).message
    )
  end)

  it("resumes a sandbox that somebody else has paused, and runs the command once", function()
    local sandbox = service:define():create()
    service.server:ok("POST", "/sandboxes/" .. sandbox:raw().sandboxID .. "/pause")
    assert.equal("ran\n", sandbox:run("echo ran >>runs; cat runs").stdout)
  end)

  it("renews the sandbox's time while a command runs", function()
    local system, sandbox = require "moonbox.core.system", service:define():create()
    local time = system.time
    finally(function()
      system.time = time
    end)
    local function later()
      system.time = function()
        return time() + 200000
      end
      local path = ("/sandboxes/%s/tools/bash"):format(sandbox:raw().sandboxID)
      service.server:ok("POST", path, { command = "touch /tmp/go" })
    end
    local lines = service:requestsOf(function()
      sandbox:run { command = "echo one; until [ -e /tmp/go ]; do sleep 0.02; done", onOutput = later }
    end)
    assert.matches("^POST /process.Process/Start POST /sandboxes/%w+/timeout$", table.concat(lines, " "))
  end)

  it("gives a port's address and token as E2B forms them", function()
    local sandbox = service:define():create()
    local answer = { clientID = "e2b", domain = "vendor.test", trafficAccessToken = "token" }
    service:inject { match = "/connect$", status = 200, answer = answer }
    assert.same({
      url = ("https://3000-%s.vendor.test"):format(sandbox:raw().sandboxID),
      headers = { ["e2b-traffic-access-token"] = "token" },
    }, sandbox:exposePort(3000))
  end)

  it("keeps a terminal's time limit, and tells a missing program", function()
    local sandbox = service:define():create()
    assert.is_true(sandbox:run({ command = "sleep 60", pty = {}, timeoutMs = 100 }).timedOut)
    assert.equal(
      "exec_failed",
      harness.failure(sandbox.run, sandbox, { argv = { "no-such" }, pty = {} }).code
    )
    assert.equal(9, sandbox:run({ command = "kill -9 $$", pty = {} }).signal)
  end)
end)

describe("E2B's network rules", function()
  local network, subnet = require "moonbox.providers.e2b.network", require "moonbox.network.subnet"

  it("allow an address just where the policy does, though there an allowance beats a denial", function()
    math.randomseed(8)
    local function address()
      return ("10.%d.%d.%d"):format(math.random(0, 1), math.random(0, 3), math.random(0, 255))
    end
    local function ranges()
      local list = {}
      for index = 1, math.random(0, 3) do
        list[index] = address() .. "/" .. math.random(14, 32)
      end
      return list
    end
    local function holds(list, text)
      return subnet.find(subnet.parseAll(list), subnet.parse(text).bytes) ~= nil
    end
    for _ = 1, 200 do
      local allow, deny = ranges(), ranges()
      local rules = network.plan { subnets = { allow = allow, deny = deny } }
      for index = 1, 12 do
        local text = (deny[index] or allow[index - 3] or address()):match "^[^/]*"
        assert.equal(
          holds(allow, text) and not holds(deny, text),
          holds(rules.allowOut, text) or not holds(rules.denyOut, text)
        )
      end
    end
  end)

  it("refuse a denial that an allowance would beat", function()
    local range = { "192.0.2.0/24" }
    assert.same(
      { denyOut = range },
      (network.plan { allow = { "*" }, subnets = { allow = range, deny = range } })
    )
    for _, policy in ipairs {
      { allow = { "a.test" }, subnets = { deny = range } },
      { allow = { "*" }, deny = { "a.test" } },
      { subnets = { allow = range }, deny = { "a.test" } },
    } do
      assert.equal("capability_unsupported", harness.failure(network.plan, policy).code)
    end
  end)
end)

describe("an e2b sandbox that a younger one has not seen", function()
  local Control = require "moonbox.providers.e2b.control"

  -- The rival is in this many listings.
  local function claimBeside(listings)
    local function list()
      listings = listings - 1
      return { { key = "own", labels = {} }, listings >= 0 and { key = "younger", labels = {} } or nil }
    end
    return Control.awaitSoleClaim({ list = list }, "id", "own", "claim")
  end

  it("is kept if that one goes, and gives way if it stays", function()
    claimBeside(2)
    assert.equal("already_exists", harness.failure(claimBeside, math.huge).code)
  end)
end)
