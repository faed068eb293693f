local cases = require "spec.support.hosted.cases"
local harness = require "spec.support.harness"
local moonbox = require "moonbox"
local vendors = require "spec.support.hosted.vendors"

describe("blaxel", function()
  local service = cases.use(_ENV, vendors.blaxel)

  local function created()
    return service:report().sandboxes[1]
  end

  cases.faults(_ENV, service)
  cases.sharing(_ENV, service)
  cases.headers(_ENV, service)
  cases.policies(_ENV, service, function()
    return created().spec.network.proxy.allowedDomains
  end)

  it("runs the example, with the agent tools", function()
    local target, machine =
      { "-f", harness.root .. "/examples/blaxel/sandbox.lua", "-s", "demo" }, service:machine()
    local function call(verb, ...)
      return harness.ok(require("moonbox.tables").joined({ verb, table.unpack(target) }, { ... }), machine)
    end
    call("tool", "write_file", '{"filePath": "/workspace/hello.txt", "content": "hello"}')
    machine = service:machine()
    assert.equal(
      "1: hello",
      moonbox.json.decode(call("tool", "read_file", '{"filePath": "/workspace/hello.txt"}')).content
    )
    assert.equal("hello.txt\nproject\n", call("run", "-c", "ls /workspace"))
    local spec = created().spec
    assert.same({ image = "blaxel/ts-app:latest", memory = 4096, generation = "mk3" }, spec.runtime)
    assert.same({ { type = "ttl-idle", value = "1d", action = "delete" } }, spec.lifecycle.expirationPolicies)
    assert.same({ "*.npmjs.org", "github.com" }, spec.network.proxy.allowedDomains)
  end)

  it("sends its options in Blaxel's forms", function()
    local sandbox = service
      :define({
        region = "eu-lon-1",
        ports = { 3000 },
        envs = { A = "b" },
        volumes = { { name = "data", mountPath = "/data" } },
        ttl = "1h30m",
        lifecycle = {
          expirationPolicies = { { type = "date", value = "2040-01-01T02:00:00+02:00", action = "delete" } },
        },
        labels = { team = "a" },
      })
      :create()
    local record = created()
    assert.same(
      { sandbox.id, "a", "eu-lon-1" },
      { record.metadata.name, record.metadata.labels.team, record.spec.region }
    )
    local runtime = record.spec.runtime
    assert.same(
      { "5400s", { { name = "A", value = "b" } }, { { target = 3000, protocol = "HTTP" } } },
      { runtime.ttl, runtime.envs, runtime.ports }
    )
    assert.same({ { name = "data", mountPath = "/data", readOnly = false } }, record.spec.volumes)
    assert.equal("2040-01-01T00:00:00Z", record.spec.lifecycle.expirationPolicies[1].value)
    local endpoint = sandbox:endpoint(3000)
    assert.same(
      { 401, 200 },
      { moonbox.http.request({ url = endpoint.url }).status, moonbox.http.request(endpoint).status }
    )
  end)

  it("makes a port's preview only when its address is asked for, from any machine", function()
    local definition, sandbox = service:define { ports = { 3000 } }, nil
    assert.not_matches(
      "previews",
      table.concat(service:requestsOf(function()
        sandbox = definition:create()
      end))
    )
    require("moonbox.core.fs").remove(definition.directory)
    assert.equal(200, moonbox.http.request(definition:resume(sandbox.id):endpoint(3000)).status)
  end)

  it("names a session's sandbox from what Blaxel fixes, and not from its policy", function()
    local function idWith(options)
      return require("moonbox.identity").forSession(
        service:define(options, { name = "n" }),
        ("Long_Name"):rep(9)
      )
    end
    assert.equal(idWith {}, idWith { networkPolicy = "allow-all", envs = { A = "b" } })
    assert.not_equal(idWith {}, idWith { memory = 8192 })
    assert.not_equal(idWith {}, idWith { region = "eu-lon-1" })
    assert.equal(49, #idWith {})
  end)

  it("denies all by default with a list that forbids all, and always has a proxy", function()
    local sandbox = service:define():create()
    local closed =
      { proxy = { forbiddenDomains = { "*" }, routing = {} }, firewall = { rulesets = { "proxy" } } }
    assert.same(closed, created().spec.network)
    sandbox:setNetworkPolicy { allow = { "*" }, deny = { "a.test" } }
    assert.same({ "a.test" }, created().spec.network.proxy.forbiddenDomains)
    sandbox:destroy()
    sandbox = service:define({ networkPolicy = "allow-all" }):create()
    assert.same({ proxy = { routing = {} } }, created().spec.network)
    sandbox:setNetworkPolicy { allow = {} }
    assert.same(closed, created().spec.network)
  end)

  it("sends a header's value only as a secret", function()
    local rules = { { transform = { { headers = { ["X-Key"] = "plain" } } } } }
    service:define({ networkPolicy = { allow = { ["a.test"] = rules } } }):create()
    assert.same({
      {
        destinations = { "a.test" },
        headers = { ["x-key"] = "{{SECRET:moonbox-1}}" },
        secrets = { ["moonbox-1"] = "plain" },
      },
    }, created().spec.network.proxy.routing)
  end)

  it("fails where Blaxel drops the policy", function()
    local sandbox = service:define({ networkPolicy = "allow-all" }):create()
    service:inject { match = "^PUT /v0/sandboxes/", status = 200, answer = { spec = {} } }
    assert.matches("has not taken", harness.failure(sandbox.setNetworkPolicy, sandbox, "deny-all").message)
  end)

  it("refuses subnets, templates and a lifecycle that stops", function()
    local stopping = { expirationPolicies = { { type = "ttl-idle", value = "1d", action = "stop" } } }
    local attempts = {
      ["list the hosts"] = { { networkPolicy = { subnets = { deny = { "192.0.2.0/24" } } } } },
      ["standby"] = { { lifecycle = stopping } },
      ["bootstrap.*onSession"] = { {}, { bootstrap = print } },
      ["workspace.*onSession"] = { {}, { workspace = "." } },
    }
    assert.same(
      {},
      service:requestsOf(function()
        for words, arguments in pairs(attempts) do
          assert.matches(
            words,
            tostring(harness.failure(function()
              service:define(table.unpack(arguments)):create()
            end))
          )
        end
      end)
    )
  end)

  it("waits for a cold image", function()
    assert.equal("ok\n", service:define({ image = "cold" }):create():run("echo ok").stdout)
  end)

  it("does not take the gateway's 404 for a missing file", function()
    local sandbox = service:define():create()
    sandbox:writeFile("file", "here")
    local function gateway(code)
      return {
        match = "^GET .*/filesystem/",
        status = 404,
        answer = { error = { code = code, message = "gateway" } },
      }
    end
    service:inject(gateway "WORKLOAD_UNAVAILABLE")
    assert.equal("here", sandbox:readFile "file")
    service:inject(gateway "ROUTE_NOT_FOUND")
    assert.equal("unavailable", harness.failure(sandbox.readFile, sandbox, "file").code)
    service:inject {
      match = " /sbx/",
      status = 404,
      answer = { error = { code = "WORKLOAD_NOT_FOUND" } },
      times = 9,
    }
    assert.equal("gone", harness.failure(sandbox.readFile, sandbox, "file").reason)
    service:inject()
    assert.is_nil(sandbox:readFile "other")
  end)

  it("makes no request after shutdown, and loses no output meanwhile", function()
    local sandbox = service:define():create()
    local process = sandbox:spawn "for n in $(seq 30); do echo $n; sleep 0.02; done"
    process:detach()
    sandbox:shutdown()
    harness.eventually(function()
      return not service:requestsOf(function()
        moonbox.sleep(200)
      end)[1]
    end)
    local text = ""
    for chunk in process.read, process do
      text = text .. chunk
    end
    assert.equal(sandbox:run("seq 30").stdout, text)
  end)

  it("leaves no files of a command, and survives one that signals its whole group", function()
    local sandbox = service:define():create()
    sandbox:run { command = "cat; sleep 0.2; echo more", stdin = ("x"):rep(100000) }
    assert.equal("bye\n", sandbox:run("echo bye; kill 0").stdout)
    assert.equal("1\n", sandbox:run("ls -A /tmp | grep -c spool").stdout) -- this command's own
  end)

  it("holds back a command whose output nobody takes, and then gives all of it", function()
    local sandbox, size = service:define():create(), 0
    local function onOutput(chunk)
      if size == 0 then
        local stored = "cat /tmp/.moonbox-spool-*/1 | wc -c"
        harness.eventually(function()
          return tonumber(sandbox:run(stored).stdout) > 32 << 20
        end)
        moonbox.sleep(200)
        assert.is_nil(sandbox:stat "finished")
      end
      size = size + #chunk
    end
    sandbox:run {
      command = "head -c 70000000 /dev/zero; touch finished",
      onOutput = onOutput,
      maxOutputBytes = 1,
    }
    assert.same({ 70000000, "file" }, { size, sandbox:stat("finished").type })
  end)

  it("leaves alone a sandbox that it did not make", function()
    local definition = service:define()
    local api = definition:create():raw().api
    api:call {
      path = "/sandboxes",
      json = { metadata = { name = "theirs" }, spec = { runtime = { image = "i" } } },
    }
    assert.matches(
      "another sandbox",
      harness.failure(definition.create, definition, { id = "theirs" }).message
    )
    definition.provider.destroy "theirs"
    assert.same({ 1, 2 }, { #definition:list(), #service:report().sandboxes })
    api:call { method = "DELETE", path = "/sandboxes/theirs" }
  end)

  describe("signs in with", function()
    local function run(credentials, env)
      local text =
        "\u{FEFF}context:\n  workspace: team\nworkspaces:\n- name: other\n  credentials: { apiKey: no }\n- name: team\n  credentials:\n"
      env = env or {}
      env.HOME = harness.folder { [".blaxel/config.yaml"] = (text .. credentials):gsub("\n", "\r\n") }
      env.BL_API_KEY, env.BL_WORKSPACE = "", env.BL_WORKSPACE or ""
      local result = harness.cli({ "ls", "--provider", "blaxel" }, service:machine(env))
      return result.exitCode, result.stderr
    end

    it("the key, the client or the device of the login file", function()
      assert.same({ 0, "" }, { run("    apiKey: " .. service.key) })
      assert.same({ 0, "" }, { run "    clientCredentials: aWQ6c2VjcmV0" })
      assert.same({ 0, "" }, { run("", { BL_CLIENT_CREDENTIALS = "aWQ6c2VjcmV0", BL_WORKSPACE = "team" }) })
      local revoked = "e30."
        .. require("moonbox.extension.base64").encode '{"iat":1,"exp":99999999999}'
        .. ".x"
      for _, token in ipairs { "expired", revoked } do
        assert.same({ 0, "" }, {
          run(
            '    apiKey: ""\n    device_code: code\n    refresh_token: refresh-0123\n    access_token: '
              .. token
          ),
        })
      end
    end)

    it("nothing else", function()
      assert.matches(
        "invalid_grant %*%*%*.*bl login",
        select(2, run "    device_code: code\n    refresh_token: stale-0123")
      )
      assert.matches("no login for the workspace third", select(2, run("", { BL_WORKSPACE = "third" })))
      assert.matches("config.yaml is damaged", select(2, run "    apiKey: [unclosed"))
    end)
  end)
end)
