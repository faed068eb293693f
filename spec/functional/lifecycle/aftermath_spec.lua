-- What a killed guest, an ended keeper, a late caller or a power cut must not leave behind.
local checks = require "spec.support.checks"
local harness = require "spec.support.harness"
local moonbox = require "moonbox"

for provider, options in pairs { ["local"] = '{ networkPolicy = "allow-all" }', virtual = "{}" } do
  describe("a " .. provider .. " sandbox whose guest was killed", function()
    it("starts again without the processes that it reports as lost", function()
      local session = checks.session(
        harness.definition(("{ backend = moonbox.backend(%q, %s) }"):format(provider, options))
      )
      local pid = session:sh("sleep 600 >/dev/null 2>&1 & echo $!"):match "%d+"
      local function isAlive()
        return (moonbox.fs.readFile("/proc/" .. pid .. "/stat") or ""):find "%) [^Z] " ~= nil
      end
      session:sh "true"
      checks.killGuest(session:json("inspect").directory)
      assert.is_true(isAlive())
      session:sh "true"
      assert.is_false(isAlive())
    end)
  end)
end

describe("the folder of a local sandbox's host commands", function()
  local file = harness.definition(checks.LOCAL:sub(1, -2) .. ", commands = { greet = function() end } }")
  for _, verb in ipairs { "stop", "rm", "ps" } do
    it("goes at " .. verb .. " where its guest was killed", function()
      local session, neighbour = checks.session(file), checks.session(file)
      local link, spared = session:sh "printf %s $(type -p greet)", neighbour:sh "printf %s $(type -p greet)"
      checks.killGuest(session:json("inspect").directory)
      assert.is_table(moonbox.fs.stat(link))
      session:ok(verb)
      assert.is_nil(moonbox.fs.stat(link:match "(.*)/"))
      assert.is_table(moonbox.fs.stat(spared))
    end)
  end
end)

describe("a script that was a sandbox's keeper", function()
  it("holds none of its descriptors afterwards, with no help from the collector", function()
    local result = checks.script [[
      local function held()
        local command = ("ls -l /proc/$PPID/fd | grep -c -e socket: -e network/log")
        return tonumber(moonbox.process.run({ command = command }).stdout)
      end
      collectgarbage "stop"
      local backend = moonbox.backend("native", { networkPolicy = { allow = { "a.test" } } })
      local sandbox = require("moonbox.scoped").create(moonbox.defineSandbox { backend = backend }, {}, true)
      assert(held() > 0)
      sandbox:destroy()
      for _ = 1, 1000 do
        if held() == 0 then
          os.exit(0)
        end
        moonbox.sleep(20)
      end
      os.exit(1)]]
    assert.equal(0, result.exitCode, result.stderr)
  end)
end)

describe("a script whose call to a session fails after it has connected", function()
  it("holds no socket afterwards, with no help from the collector", function()
    local result = checks.script [[
      local backend = moonbox.backend("native", { networkPolicy = { allow = { "a.test" } } })
      local definition = moonbox.defineSandbox { backend = backend }
      definition:session("s"):stop()
      collectgarbage "stop"
      require("moonbox.companion").start = function() end
      print(select(2, pcall(definition.session, definition, "s")).message)
      print(moonbox.process.run({ command = "ls -l /proc/$PPID/fd | grep -c socket:" }).stdout)]]
    checks.contains(result.stdout, "keeper does not start", "\n0\n")
  end)
end)

describe("a network policy that has been set", function()
  local policy = '{ allow = { "a.test:1" }, hosts = { ["a.test"] = "127.0.0.1" } }' -- so no name server is asked
  local file =
    harness.definition(('{ backend = moonbox.backend("native", { networkPolicy = %s }) }'):format(policy))
  local LOOK_UP = "getent hosts a.test"

  -- A caller that has read the sandbox's record, and no more.
  local function unconnected(session)
    return require("moonbox.lifecycle").find(moonbox.load(file), session:json("inspect").id)
  end

  it("is not undone by a caller who read the one before it, and starts the keeper", function()
    local session = checks.session(file)
    session:sh(LOOK_UP)
    session:ok "stop"
    local late <close> = unconnected(session)
    harness.ok { "net", "set", "-f", file, "-s", session.name, "deny-all" }
    assert.equal(2, late:run(LOOK_UP).exitCode)
  end)

  it("does not pass, through a late caller, to the next sandbox of the session", function()
    local session = checks.session(harness.definition "{}")
    session:sh "true"
    for _ = 1, 2 do
      session:ok("net", "set", '{ "allow": ["a.test:1"], "hosts": { "a.test": "127.0.0.1" } }')
    end
    session:sh(LOOK_UP)
    local late <close> =
      require("moonbox.lifecycle").find(moonbox.load(session.file), session:json("inspect").id)
    session:ok "rm"
    session:sh "true"
    session:ok("net", "set", "b.test")
    assert.equal(2, late:run(LOOK_UP).exitCode)
    assert.equal(2, session:cli("run", "-c", LOOK_UP).exitCode)
  end)

  it("is not replaced by an order for an earlier sandbox, as from another machine", function()
    local session = checks.session(file)
    local sandbox <close> = moonbox.load(file):session(session.name)
    sandbox:setNetworkPolicy { allow = { "b.test" } }
    local function sendOpenOrder(age)
      local client = require "moonbox.keeper.client"
      local order = client.makeOrder(sandbox)
      order.createdAt, order.revision = order.createdAt - age, order.revision + 5
      order.policy = { allow = { "a.test:1" }, hosts = { ["a.test"] = "127.0.0.1" } }
      local life = require(sandbox._instance.plumbing).open(sandbox._folder).id
      require("moonbox.keeper.remote").update(sandbox, life, order, {}, false)
      return sandbox:run(LOOK_UP).exitCode
    end
    assert.equal(2, sendOpenOrder(1000))
    assert.equal(0, sendOpenOrder(0))
  end)

  it("is not undone by a caller whose own change fails meanwhile", function()
    local session = checks.session(file)
    session:sh(LOOK_UP)
    local failing <close> = unconnected(session)
    function failing._transport()
      harness.ok { "net", "set", "-f", file, "-s", session.name, "deny-all" }
      error "no connection"
    end
    checks.contains(
      harness.failure(failing.setNetworkPolicy, failing, { allow = { "b.test" } }),
      "no connection"
    )
    assert.equal(2, session:cli("run", "-c", LOOK_UP).exitCode)
  end)
end)

describe("a snapshot", function()
  it("is flushed to the disk before the call returns", function()
    if harness.isSanitized then
      return pending "not under the sanitizers, which cannot be traced"
    end
    local session = checks.session(harness.definition "{}")
    session:sh "echo bytes > f"
    local calls = checks.shell("strace -fy -e fsync $MOONBOX snapshot " .. session:words()).stderr
    assert.matches("%.pack>", calls)
    assert.matches("/manifest>", calls)
  end)
end)
