local checks = require "spec.support.checks"
local docker = require "spec.support.docker"
local harness = require "spec.support.harness"
local moonbox = require "moonbox"

-- The options of a call from another machine.
local function elsewhere(env)
  env = env or {}
  env.MOONBOX_HOME = harness.folder()
  return { env = env }
end

local function named(options, fields)
  return checks.session(docker.definition(options, ("name = %q, %s"):format(harness.unique(), fields or "")))
end

local function idOf(session)
  return moonbox.json.decode(session:ok "inspect").id
end

local function awaitStopped(id)
  harness.eventually(function()
    return not docker.inspect(id).State.Running
  end, id .. " to stop")
end

local function kill(pid)
  assert(moonbox.process.run({ argv = { "kill", "-9", pid } }).exitCode == 0)
end

describe("a sandbox on docker", function()
  it("is one for racing callers on several machines, and is set up once", function()
    local session = named(nil, 'onSession = function(ctx) ctx.use():run "sleep 0.3; echo once >>log" end')
    local callers = {}
    for index = 1, 4 do
      callers[index] = function()
        return harness.ok(session:arguments("run", "-c", "cat log"), elsewhere())
      end
    end
    assert.same({ "once\n", "once\n", "once\n", "once\n" }, moonbox.all(callers))
    local listed = moonbox.json.decode(harness.ok({ "ls", "--json", "-f", session.file }, elsewhere()))
    assert.same({ 1, session.name, "running" }, { #listed, listed[1].session, listed[1].state })
    harness.ok(session:arguments "rm", elsewhere())
    assert.is_nil(docker.inspect(listed[1].id))
  end)

  it(
    "keeps its policy for another machine, and neither opens nor loses files when volumes are pruned",
    function()
      local session = named 'networkPolicy = "allow-all"'
      session:sh "echo kept >file"
      session:ok("net", "set", "deny-all")
      local function policyFor(machine)
        return moonbox.json.decode(harness.ok(session:arguments "inspect", machine)).network.policy
      end
      assert.equal("deny-all", policyFor(elsewhere()))
      session:ok "stop"
      docker.cli("volume prune -f --filter label=moonbox.id=" .. idOf(session))
      assert.equal("deny-all", policyFor())
      local stranger = elsewhere()
      local first = harness.cli(session:arguments("run", "-c", "cat file"), stranger)
      assert.equal("kept\n", first.stdout)
      checks.contains(first.stderr, "policy was pruned")
      assert.equal("deny-all", policyFor(stranger))
      harness.ok(session:arguments("net", "set", "allow-all"), stranger)
      assert.equal("allow-all", policyFor(elsewhere()))
    end
  )

  it("is made anew after a set-up that was killed, or a `docker rm`", function()
    local marker = harness.folder() .. "/begun"
    local session = named(
      nil,
      ([[onSession = function(ctx)
      ctx.use():run "echo attempt >>log"
      if not moonbox.fs.stat(%q) then moonbox.fs.writeFile(%q, ""); moonbox.sleep(60000) end
    end]]):format(marker, marker)
    )
    local first = session:start("run", "-c", "true")
    harness.eventually(function()
      return moonbox.fs.stat(marker)
    end)
    first:kill "KILL"
    first:wait()
    assert.equal("attempt\n", session:sh "cat log; touch mine")
    docker.cli("rm -f " .. idOf(session))
    local anew = session:cli("run", "-c", "ls")
    assert.equal("log\n", anew.stdout)
    checks.contains(anew.stderr, "has been removed from docker", "without its files")
    assert.equal("", session:cli("run", "-c", "true").stderr)
  end)

  it("goes with its killed caller if it is a throwaway", function()
    local before, sleep = docker.inventory(), checks.uniqueSleep()
    local caller = harness.start { "run", "-f", docker.definition(), "-c", sleep }
    checks.awaitRunning(sleep)
    caller:kill "KILL"
    checks.awaitGone(sleep)
    harness.eventually(function()
      return #docker.inventory() == #before
    end, "the container's removal")
  end)

  it("says once that there is no engine", function()
    local env = { DOCKER_HOST = "unix://" .. harness.folder() .. "/none.sock" }
    local result = harness.cli({ "run", "-f", docker.definition(), "--", "true" }, { env = env })
    assert.same({ 125, 1 }, { result.exitCode, select(2, result.stderr:gsub("start Docker or Podman", "")) })
  end)

  it("stops when idle and keeps its files, but not while a process runs", function()
    local session = named "idleTimeoutMs = 200"
    session:detach "sleep 0.8; echo finished >file"
    local id = idOf(session)
    awaitStopped(id)
    checks.awaitGone(id)
    assert.equal("finished\n", session:sh "cat file")
  end)

  it("expires with no caller there", function()
    -- Any call after the making could come too late, so the hook starts the process.
    local function making(options, command)
      local session =
        named(options, ("onSession = function(ctx) ctx.use():spawn(%q):detach() end"):format(command))
      return function()
        local sandbox <close> = moonbox.load(session.file):session(session.name)
        return sandbox.id
      end
    end
    local idle =
      'lifecycle = { expirationPolicies = { { type = "ttl-idle", value = "500ms", action = "delete" } } }'
    local ids = moonbox.all { making('ttl = "2s"', "sleep 600"), making(idle, "sleep 1") }
    harness.eventually(function()
      return not docker.inspect(ids[1]) and not docker.inspect(ids[2])
    end, "their removal")
  end)

  it("keeps its processes when its tether or its tunnel is killed", function()
    local session = named()
    local job = session:detach "until [ -e go ]; do sleep 0.02; done; echo alive"
    kill(checks.processesWith(idOf(session))[1])
    session:sh "killall -q -TERM moonbox-tunnel; true"
    session:cli("run", "-c", "killall -KILL moonbox-tunnel; sleep 1")
    session:sh "touch go"
    assert.equal("alive\n", session:ok("logs", "--follow", job))
  end)

  it("is reached over TCP with TLS, where no host folder can be mounted", function()
    local session = named()
    local remote =
      { DOCKER_HOST = "tcp://engine.test", DOCKER_TLS_VERIFY = "1", DOCKER_CERT_PATH = "/run/box/tls" }
    local options = elsewhere(remote)
    options.stdin = ("0123456789abcdef"):rep(1 << 19)
    assert.is_true(options.stdin == harness.ok(session:arguments("run", "--", "cat"), options))
    options.stdin = nil
    harness.ok(session:arguments "rm", options)
    local mounting = { "run", "-f", session.file, "--mount", harness.folder() .. ":/data", "--", "true" }
    checks.refused(harness.cli(mounting, options), 125, "does not see this machine's files")
    options.env.DOCKER_CERT_PATH = harness.folder()
    checks.refused(harness.cli(session:arguments("run", "--", "true"), options), 125, "certificate")
  end)

  it("gets no mount of another machine's folder that has the same path", function()
    local folder, before = harness.folder { theirs = "" }, docker.inventory()
    local run = { "run", "-f", docker.definition(), "--mount", folder .. ":/data", "--", "ls", "/data" }
    assert.equal("theirs\n", harness.ok(run))
    local cover = 'mount -t tmpfs ours "$0" && touch -d yesterday "$0" && exec "$@"'
    local argv = { "unshare", "--mount", "sh", "-c", cover, folder, harness.program, table.unpack(run) }
    checks.refused(moonbox.process.run { argv = argv }, 125, "does not see this machine's files")
    assert.same(before, docker.inventory())
  end)

  it("is served over HTTP, through a pause and a restart of the server", function()
    local server <close> = require("spec.support.serve").start { "-f", docker.definition(), "--ready", "0" }
    local box = server:create()
    assert.equal(200, (box:call("POST", "/files?path=d/in", "text")))
    server:ok("POST", box.path .. "/pause")
    server:ok("POST", box.path .. "/connect", { timeout = 60 })
    server:restart()
    assert.equal("text", box:run("cat d/in").stdout)
    server:ok("GET", box.path .. "/metrics")
    server:ok("DELETE", box.path)
  end)

  it("leaves a container of the user's alone, whatever its name", function()
    docker.cli("create --name theirs " .. docker.IMAGE .. " true")
    local definition = docker.define()
    checks.contains(
      harness.failure(definition.create, definition, { id = "theirs" }).message,
      "already in use"
    )
    harness.cli { "rm", "--force", "-f", definition.file, "--id", "theirs" }
    assert.is_not_nil(docker.inspect "theirs")
  end)

  it("outlasts a daemon that is killed in mid-work", function()
    local session = named 'networkPolicy = "allow-all"'
    local running = session:start("run", "-c", "echo kept >file; echo begun; sleep 100")
    checks.readUntil(running, "begun\n")
    kill(moonbox.fs.readFile "/run/docker.pid")
    assert.equal(125, running:wait().exitCode)
    harness.eventually(function()
      return pcall(docker.inventory)
    end, "the daemon")
    assert.equal("kept\n", session:sh "cat file")
    checks.contains(session:ok "ps", "sleep 100")
  end)
end)
