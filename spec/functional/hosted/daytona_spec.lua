local cases = require "spec.support.hosted.cases"
local harness = require "spec.support.harness"
local moonbox = require "moonbox"
local vendors = require "spec.support.hosted.vendors"

describe("daytona", function()
  local service = cases.use(_ENV, vendors.daytona)

  local function created()
    return service:report().sandboxes[1]
  end

  local function refusal(options)
    return harness.failure(function()
      service:define(options):create()
    end)
  end

  cases.faults(_ENV, service)
  cases.sharing(_ENV, service)
  cases.policies(_ENV, service, function()
    return require("moonbox.providers.daytona.network").decode(created()).allow
  end)

  it("is closed and private by default, stops when idle, and is never deleted", function()
    service:define():create()
    local record = created()
    assert.same(
      { true, false, 5, -1 },
      { record.networkBlockAll, record.public, record.autoStopInterval, record.autoDeleteInterval }
    )
  end)

  it("sends its options in Daytona's units", function()
    local volumes = { { name = "data", mountPath = "/data" } }
    local options = { image = "debian:13", cpus = 2, memory = 4096, ttl = "90s", volumes = volumes }
    options.idleTimeoutMs = false
    service:define(options, {}, { DAYTONA_TARGET = "eu" }):create()
    local record = created()
    assert.same({ "FROM debian:13\n", 2, 4, 2, 0, "eu", { { volumeId = "data", mountPath = "/data" } } }, {
      record.buildInfo.dockerfileContent,
      record.cpu,
      record.memory,
      record.ttlMinutes,
      record.autoStopInterval,
      record.target,
      record.volumes,
    })
  end)

  it("refuses options and policies that Daytona cannot honour", function()
    local headers = { { transform = { { headers = { ["x-a"] = "b" } } } } }
    for words, options in pairs {
      ["need an image"] = { cpus = 2 },
      ["multiple of 1024"] = { image = "debian", memory = 1500 },
      ["not the name of an image"] = { image = "debian\nRUN true" },
      ["not both"] = { image = "debian", snapshot = "mine" },
      ["read%-only"] = { volumes = { { name = "data", mountPath = "/data", readOnly = true } } },
      ["without a.test"] = { networkPolicy = { allow = { "*.a.test" } } },
      ["names beside"] = { networkPolicy = { allow = { "a.test", "192.0.2.1" } } },
      ["a denial"] = { networkPolicy = { allow = { "*" }, deny = { "a.test" } } },
      ["IPv6"] = { networkPolicy = { subnets = { allow = { "2001:db8::/32" } } } },
      ["headers"] = { networkPolicy = { allow = { ["a.test"] = headers } } },
    } do
      assert.matches(words, refusal(options).message)
    end
    assert.is_nil(created())
    service:define({ networkPolicy = { allow = { "*.a.test", "a.test" } } }):create()
    assert.equal("*.a.test,a.test", created().domainAllowList)
  end)

  it("replaces the whole policy, also on a sandbox that has stopped", function()
    local sandbox = service:define({ networkPolicy = { allow = { "a.test" } } }):create()
    local decode = require("moonbox.providers.daytona.network").decode
    sandbox:stop()
    sandbox:setNetworkPolicy { allow = { "192.0.2.1" }, subnets = { allow = { "10.2.0.0/16" } } }
    assert.same({ allow = {}, subnets = { allow = { "10.2.0.0/16", "192.0.2.1/32" } } }, decode(created()))
    for _, policy in ipairs { "deny-all", "allow-all" } do
      sandbox:setNetworkPolicy(policy)
      assert.equal(policy, decode(created()))
    end
  end)

  it("fails, and leaves nothing, where Daytona drops or refuses the policy", function()
    local sandbox = service:define({ networkPolicy = "allow-all" }):create()
    service:inject { match = "/network-settings$", status = 200, answer = created() }
    assert.matches("has not taken", harness.failure(sandbox.setNetworkPolicy, sandbox, "deny-all").message)
    sandbox:destroy()
    local answer = { message = "Network access is restricted and cannot be overridden at the sandbox level." }
    service:inject { match = service.routes.create.match, status = 400, answer = answer }
    assert.matches("tiers 1 and 2", refusal({ networkPolicy = { allow = { "a.test" } } }).hint)
    assert.is_nil(created())
  end)

  it("gives Daytona's reason where a sandbox fails to start, and removes it", function()
    assert.matches("no entry point", refusal({ snapshot = "broken" }).message)
    assert.is_nil(created())
  end)

  it("starts a sandbox that Daytona has stopped, and runs the command once", function()
    local sandbox = service:define():create()
    sandbox:raw().api:call { method = "POST", path = "/sandbox/" .. sandbox.id .. "/stop" }
    local result = sandbox:run "echo ran >>runs; cat runs; echo apart >&2"
    assert.same({ "ran\n", "apart\n" }, { result.stdout, result.stderr })
  end)

  it("writes files where only the newer upload route is left", function()
    service:inject { match = "/files/upload$", status = 404, times = 99 }
    local sandbox = service:define():create()
    sandbox:writeFile("file", "new")
    assert.equal("new", sandbox:readFile "file")
  end)

  it("spares a sandbox of that name which is not moonbox's", function()
    local api = service:define():create():raw().api
    api:call { path = "/sandbox", json = { name = "theirs" } }
    local definition = service:define()
    assert.matches(
      "another sandbox",
      harness.failure(definition.create, definition, { id = "theirs" }).message
    )
    definition.provider.destroy "theirs"
    assert.equal("theirs", api:call({ method = "DELETE", path = "/sandbox/theirs" }).name)
  end)

  it("answers on a port only with its token", function()
    local exposed = service:define():create():exposePort(3000)
    assert.equal(401, moonbox.http.request({ url = exposed.url }).status)
    assert.equal(200, moonbox.http.request({ url = exposed.url, headers = exposed.headers }).status)
  end)
end)
