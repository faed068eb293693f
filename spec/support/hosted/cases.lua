-- What every hosted provider must do when its service fails, and when several machines share it.
-- Inside a `describe`, `cases.use(busted, start)` gives a stand-in that lasts for the block, and
-- the other functions add their cases. vendors.lua tells what they need of a vendor.
local harness = require "spec.support.harness"
local moonbox = require "moonbox"
local tables = require "moonbox.tables"
local tasks = require "moonbox.tasks"

local cases = {}

-- `busted` is the spec's _ENV. The result stands for the stand-in, once that has started.
function cases.use(busted, start)
  local proxy, standIn = {}, nil
  busted.lazy_setup(function()
    standIn = start()
    setmetatable(proxy, { __index = standIn })
  end)
  busted.after_each(function()
    standIn:inject()
    local provider = standIn:define().provider
    for _, id in ipairs((provider.list())) do
      provider.destroy(id)
    end
    if standIn.clear then
      standIn:clear()
    end
    assert(not standIn:report().sandboxes[1], "a sandbox cannot be removed")
  end)
  busted.lazy_teardown(function()
    require("moonbox.core.fs").remove(standIn:define().directory)
    standIn:stop()
  end)
  busted.it("has the vendor's OpenAPI files to check requests against", function()
    if not require("spec.support.hosted.stand_in").hasSpecs then
      busted.pending "SPEC_DATA lacks reference/specs"
    end
    moonbox.http.request { url = standIn.url .. (standIn.checkedRoot or "") .. "/unpublished" }
    busted.assert.matches("no such operation", harness.failure(standIn.report, standIn))
  end)
  return proxy
end

local AT_ONCE = { ["Retry-After"] = "0" }
local COUNT = "echo ran >>runs"

function cases.faults(busted, service)
  local it, assert = busted.it, busted.assert
  local function inject(route, fault)
    service:inject(tables.copy(service.routes[route], fault))
  end

  it("says how to sign in, where there are no credentials or they are wrong", function()
    for value, words in pairs { [""] = "no credentials", ["wrong-key-0123"] = "answered 401" } do
      local machine = service:machine { [service.keyVariable] = value }
      local result = harness.cli({ "run", "--provider", service.provider, "-c", "true" }, machine)
      assert.equal(125, result.exitCode)
      assert.equal(1, select(2, result.stderr:gsub(words, "")), result.stderr)
      assert.matches(service.keyVariable, result.stderr)
      assert.not_matches("wrong-key", result.stderr, 1, true)
      assert.same({}, moonbox.json.decode(harness.ok({ "ls", "--json" }, machine)))
    end
  end)

  it("keeps its credential out of messages, of state and of the sandbox", function()
    local machine, run =
      service:machine { MOONBOX_DEBUG = "1" }, { "run", "--provider", service.provider, "-s", "s", "-c" }
    local look =
      "env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline; grep -rs '' /tmp /workspace; echo looked"
    local seen = harness.ok(tables.joined(run, { look }), machine)
    assert.matches("looked\n$", seen)
    inject("lookup", { status = 401, times = 9 }) -- its message quotes the credential
    local refused = harness.cli(tables.joined(run, { "true" }), machine)
    assert.matches("injected, for .*%*%*%*", refused.stderr)
    local state = moonbox.process.run { argv = { "grep", "-r", "", machine.env.MOONBOX_HOME } }
    assert.matches("sandbox.json", state.stdout)
    assert.not_matches(service.key, seen .. refused.stderr .. state.stdout, 1, true)
  end)

  it("waits as long as a 429 asks, and runs the command once", function()
    local sandbox = service:define():create()
    inject("command", { status = 429, headers = { ["Retry-After"] = "0.4" } })
    service:report()
    sandbox:run(COUNT)
    local requests = service:report().requests
    assert.is_true(requests[2].at - requests[1].at >= 390)
    assert.equal("ran\n", sandbox:readFile "runs")
    inject("command", { status = 429, headers = { ["Retry-After"] = "3600" } })
    local failure = harness.failure(sandbox.run, sandbox, COUNT)
    assert.same({ "unavailable", "it asks for a wait of 3600 s" }, { failure.code, failure.hint })
  end)

  it("repeats a look-up after a 5xx, but not for ever", function()
    local definition = service:define()
    local id = definition:create().id
    inject("lookup", { status = 503, times = 2, headers = AT_ONCE })
    assert.equal("ok\n", definition:resume(id):run("echo ok").stdout)
    inject("lookup", { status = 502, times = 99, answer = { "no", "object" } })
    assert.equal("unavailable", harness.failure(definition.resume, definition, id).code)
    service:inject()
    assert.equal("ok\n", definition:resume(id):run("echo ok").stdout)
  end)

  it("never sends a command twice", function()
    local sandbox = service:define():create()
    for runs, fault in ipairs { { status = 502, acts = true }, { status = 503, acts = true }, { drop = true } } do
      inject("command", fault)
      local ok, result = pcall(sandbox.run, sandbox, COUNT .. "; echo done")
      -- With `resumes` alone, the output is kept only if the command has outlasted its first answer.
      local isWhole = service.recovers or service.resumes and ok
      assert.equal(isWhole and "done\n" or "unavailable", ok and result.stdout or result.code)
      assert.equal(("ran\n"):rep(runs), sandbox:readFile "runs")
    end
    inject("command", { status = 500 })
    assert.equal("unavailable", harness.failure(sandbox.run, sandbox, COUNT).code)
    assert.equal(("ran\n"):rep(3), sandbox:readFile "runs")
  end)

  it("gives all of the output or a failure, when a stream is cut in the middle", function()
    local sandbox = service:define():create()
    inject("output", { cut = service.routes.output.cutAt })
    local ok, result = pcall(
      sandbox.run,
      sandbox,
      COUNT .. "; echo $$ >pid; printf one; sleep " .. (service.resumes and 0.5 or 60) .. "; printf two"
    )
    assert.equal(service.resumes and "onetwo" or "unavailable", ok and result.stdout or result.code)
    assert.equal("ran\n", sandbox:readFile "runs")
    assert.not_equal(0, sandbox:run("grep -v ') Z' /proc/$(cat pid)/stat").exitCode)
  end)

  it("makes one sandbox, though the answer to its creation is lost", function()
    for count, fault in ipairs { { status = 504, acts = true }, { drop = true } } do
      inject("create", fault)
      assert.equal("ok\n", service:define():create():run("echo ok").stdout)
      assert.equal(count, #service:report().sandboxes)
    end
  end)

  it("leaves nothing behind a create that fails", function()
    local definition = service:define { startupTimeoutMs = 5000 }
    for route, fault in pairs {
      create = { status = 500, acts = true, times = 99 },
      anyInside = { status = 403, times = 99 },
    } do
      inject(route, fault)
      harness.failure(definition.create, definition)
      assert.same({}, service:report().sandboxes)
    end
  end)

  it("leaves nothing behind a create that is slow to start, or is interrupted", function()
    local definition = service:define { startupTimeoutMs = 500 }
    inject("anyInside", { status = 429, times = 99, headers = { ["Retry-After"] = "5" } })
    assert.equal("timeout", harness.failure(definition.create, definition).code)
    inject("create", { delay = 0.3 })
    assert.equal(
      "timeout",
      harness.failure(tasks.within, 100, "on purpose", function()
        service:define():create()
      end).code
    )
    moonbox.sleep(300)
    assert.same({}, service:report().sandboxes)
  end)

  it("removes with gc what it could not remove at the time", function()
    local machine = service:machine()
    service:inject(
      tables.copy(service.routes.anyInside, { status = 403 }),
      tables.copy(service.routes.remove, { status = 403 })
    )
    assert.equal(
      125,
      harness.cli({ "run", "--provider", service.provider, "-s", "s", "-c", "true" }, machine).exitCode
    )
    assert.equal(1, #service:report().sandboxes)
    harness.ok({ "gc" }, machine)
    assert.same({}, service:report().sandboxes)
  end)

  it("removes the throwaway sandbox of a caller that is killed", function()
    local caller <close> =
      harness.start({ "run", "--provider", service.provider, "-c", "echo up; sleep 60" }, service:machine())
    assert.equal("up\n", caller:read())
    assert.equal(1, #service:report().sandboxes)
    caller:kill "KILL"
    harness.eventually(function()
      return not service:report().sandboxes[1]
    end)
  end)
end

-- For a provider whose sandboxes are found from any machine.
function cases.sharing(busted, service)
  local it, assert = busted.it, busted.assert
  local function file(hook)
    local backend = ("moonbox.backend(%q, { allowUnenforcedEgress = true })"):format(service.provider)
    return harness.definition(
      ('{ name = "shared", backend = %s, onSession = function(ctx) %s end }'):format(backend, hook)
    )
  end

  it("removes the throwaway sandbox of a caller that is killed before it is made", function()
    service:inject(tables.copy(service.routes.create, { delay = 0.5 }))
    local caller <close> =
      harness.start({ "run", "--provider", service.provider, "-c", "true" }, service:machine())
    local requests = ""
    local function awaitRequest(method)
      harness.eventually(function()
        requests = requests .. moonbox.json.encode(service:report().requests)
        return requests:find('"' .. method)
      end)
    end
    awaitRequest "POST"
    caller:kill "KILL"
    awaitRequest "DELETE"
  end)

  it("lists every page, on a machine that has made none of them", function()
    local definition, names = service:define({}, { name = "paged" }), {}
    for index = 1, 5 do
      definition:session("Session:" .. index)
    end
    for index, entry in
      ipairs(
        moonbox.json.decode(harness.ok({ "ls", "--json", "--provider", service.provider }, service:machine()))
      )
    do
      names[index] = entry.session
    end
    assert.same({ "Session:1", "Session:2", "Session:3", "Session:4", "Session:5" }, names)
  end)

  it("lists what it has on record where the service cannot be asked", function()
    local machine = service:machine()
    harness.ok({ "run", "-f", file "", "-s", "s", "-c", "true" }, machine)
    machine.env[service.keyVariable] = ""
    local result = harness.cli({ "ls", "--json" }, machine)
    assert.same({ 0, "unknown" }, { result.exitCode, moonbox.json.decode(result.stdout)[1].state })
    assert.matches("no credentials", result.stderr)
  end)

  it("gives machines that race one sandbox, set up once", function()
    local path, callers = file 'ctx.use():run "sleep 0.3; echo once >>log"', {}
    for index = 1, 3 do
      callers[index] = function()
        return harness.ok({ "run", "-f", path, "-s", "s", "-c", "cat log" }, service:machine())
      end
    end
    assert.same({ "once\n", "once\n", "once\n" }, moonbox.all(callers))
    assert.equal(1, #service:report().sandboxes)
    local id = moonbox.json.decode(harness.ok({ "ls", "--json", "-f", path }, service:machine()))[1].id
    harness.ok({ "rm", "--provider", service.provider, "--id", id }, service:machine())
    assert.same({}, service:report().sandboxes)
  end)

  it("resumes from captured state on another machine", function()
    local sandbox = service:define({}, { name = "captured" }):session "s"
    sandbox:writeFile("file", "kept")
    local script = harness.folder {
      ["s.lua"] = ([[
        local moonbox = require "moonbox"
        local backend = moonbox.backend(%q, { allowUnenforcedEgress = true })
        io.write(moonbox.defineSandbox({ name = "captured", backend = backend }):resume(moonbox.json.decode(%q)):readFile "file")
      ]]):format(service.provider, moonbox.json.encode(sandbox:captureState())),
    }
    assert.equal("kept", harness.ok({ "script", script .. "/s.lua" }, service:machine()))
  end)

  it("makes a session's sandbox anew once the service has removed it", function()
    local machine, run =
      service:machine(),
      { "run", "-f", file 'ctx.use():run "echo set up >>log"', "-s", "s", "-c", "cat log; echo used >>log" }
    assert.equal("set up\n", harness.ok(run, machine))
    local provider = service:define().provider
    provider.destroy(provider.list()[1])
    assert.equal("set up\n", harness.ok(run, machine))
    assert.equal("set up\nused\n", harness.ok(run, machine))
  end)

  it("leaves a process running, and writing, after its caller has gone", function()
    local path = file 'ctx.use():spawn "until [ -e go ]; do sleep 0.02; done; seq 99999 && echo 1 >done"'
    harness.ok({ "run", "-f", path, "-s", "s", "-c", "true" }, service:machine())
    local wait = "touch go; until [ -s done ]; do sleep 0.02; done; cat done"
    assert.equal(
      "1\n",
      harness.ok({ "run", "-f", path, "-s", "s", "--timeout", "20s", "-c", wait }, service:machine())
    )
  end)

  cases.commands(busted, service)
end

function cases.commands(busted, service)
  local it, assert = busted.it, busted.assert

  it("runs a small command in one request", function()
    local sandbox, fewest = service:define():create(), math.huge
    for _ = 1, 5 do -- on a busy machine, one may be slow enough to be followed
      fewest = math.min(fewest, #service:requestsOf(function()
        assert.equal("hi\n", sandbox:run("echo hi").stdout)
      end))
    end
    assert.equal(1, fewest)
  end)

  it("passes variables that a shell guards, and commands full of quotes", function()
    local sandbox = service:define():create()
    local env = { UID = "7", OPTIND = "1", TEXT = "a\r\n\1'\\n$x é" }
    assert.equal(
      "7\n" .. env.TEXT .. "\n",
      sandbox:run({ argv = { "printenv", "UID", "TEXT" }, env = env }).stdout
    )
    for _, count in ipairs { 400, 3000 } do
      local quotes = ("'"):rep(count)
      assert.equal(quotes, sandbox:run(('printf %%s "%s"'):format(quotes)).stdout)
    end
  end)

  it("passes bytes that are no text in commands, variables and output", function()
    local sandbox = service:define():create()
    local result = sandbox:run {
      command = 'printf "\255$V"; echo a >/dev/stderr; echo b >>/dev/stderr',
      env = { V = "\254" },
    }
    assert.same({ "\255\254", "a\nb\n" }, { result.stdout, result.stderr })
    for _, size in ipairs { 70000, 300000 } do -- the first may end before anything follows it
      local long = sandbox:run(("head -c %d /dev/urandom | tee copy"):format(size))
      assert.equal(size, #long.stdout)
      assert.is_true(long.stdout == sandbox:readFile "copy")
    end
  end)
end

-- For a provider that enforces a policy. `inForce()` gives the hosts that its one sandbox may reach.
function cases.policies(busted, service, inForce)
  local it, assert = busted.it, busted.assert
  local function file(hosts, hook)
    local backend = ("moonbox.backend(%q, { networkPolicy = { allow = { %s } } })"):format(
      service.provider,
      hosts
    )
    return harness.definition(
      ('{ name = "policy", backend = %s, onSession = function(ctx) %s end }'):format(backend, hook or "")
    )
  end
  local function visit(path, machine)
    harness.ok({ "run", "-f", path, "-s", "s", "-c", "true" }, machine or service:machine())
  end

  it("does not widen the policy on reconnecting, and applies an edit once", function()
    local narrow = 'ctx.use { networkPolicy = { allow = { "a.test" } } }'
    local path, first, byId = file('"a.test", "b.test"', narrow), service:machine(), service:machine()
    visit(path, first)
    local id = service:define().provider.list()[1]
    harness.ok({ "run", "--provider", service.provider, "--id", id, "-c", "true" }, byId)
    for _, machine in ipairs { first, service:machine(), byId } do
      visit(path, machine)
      assert.same({ "a.test" }, inForce())
    end
    local shown = moonbox.json.decode(harness.ok({ "inspect", "-f", path, "-s", "s" }, service:machine()))
    assert.same({ allow = { "a.test" } }, shown.network.policy)
    local edited, second = file('"c.test", "d.test"', narrow), service:machine()
    visit(edited, second)
    assert.same({ "c.test", "d.test" }, inForce())
    harness.ok({ "net", "set", "-f", edited, "-s", "s", "--allow", "c.test" }, second)
    visit(edited, first) -- its record is from before the edit
    assert.same({ "c.test" }, inForce())
    local forge = "read claim rest </tmp/.moonbox-set-up && echo $claim 1 >/tmp/.moonbox-set-up"
    harness.ok({ "run", "-f", edited, "-s", "s", "-c", forge }, second)
    visit(edited)
    assert.same({ "c.test" }, inForce())
    visit(path) -- the edit is taken back
    assert.same({ "a.test", "b.test" }, inForce())
  end)

  it("refuses what it cannot enforce, with advice, before anything is made", function()
    local transform = { { headers = { ["x-a"] = "b" } } }
    local policies = {
      match = { allow = { ["a.test"] = { { match = { method = { "GET" } }, transform = transform } } } },
      forwardURL = { allow = { ["a.test"] = { { forwardURL = "https://b.test" } } } },
      port = { allow = { "a.test:443" } },
      inner = { allow = { "a.*.test" } },
      denial = { allow = { "*.a.test" }, deny = { "x.a.test" } },
      hosts = { allow = { "a.test" }, hosts = { ["a.test"] = "192.0.2.1" } },
      onRequest = { allow = { "a.test" }, onRequest = print },
      ["leave out"] = { allow = { "x.a.test", ["*.a.test"] = { { transform = transform } } } },
    }
    for words, policy in pairs(policies) do
      local definition = service:define { networkPolicy = policy }
      assert.same(
        {},
        service:requestsOf(function()
          local failure = harness.failure(definition.create, definition)
          assert.same({ "capability_unsupported", "string" }, { failure.code, type(failure.hint) })
          assert.matches(words, failure.message)
        end)
      )
    end
    service:define({ networkPolicy = { allow = { "a.test", "x.b.test" }, deny = { "*.b.test" } } }):create()
    assert.same({ "a.test" }, inForce())
  end)
end

-- For a provider that adds headers.
function cases.headers(busted, service)
  local it, assert = busted.it, busted.assert

  it("keeps a header's secret out of failures and of the sandbox, and refuses one that is not set", function()
    local header = moonbox.secret("UPSTREAM_TOKEN", "Bearer %s")
    local options = {
      networkPolicy = {
        allow = { ["a.test"] = { { transform = { { headers = { authorization = header } } } } } },
      },
    }
    local unset = service:define(options)
    assert.matches("UPSTREAM_TOKEN is not set", harness.failure(unset.create, unset).message)
    local definition = service:define(options, {}, { UPSTREAM_TOKEN = "upstream-0123" })
    service:inject(
      tables.copy(service.routes.create, { status = 400, answer = { message = "bad: Bearer upstream-0123" } })
    )
    assert.matches("bad: Bearer %*%*%*$", harness.failure(definition.create, definition).message)
    local seen = definition:create():run("env; grep -rs '' /tmp; echo looked").stdout
    assert.matches("looked", seen)
    assert.not_matches("upstream-0123", seen, 1, true)
    assert.matches("Bearer upstream-0123", moonbox.json.encode(service:report().sandboxes), 1, true)
  end)
end

return cases
