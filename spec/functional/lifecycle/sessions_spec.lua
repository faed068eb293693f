local checks = require "spec.support.checks"
local harness = require "spec.support.harness"
local moonbox = require "moonbox"

-- A definition in whose fields LOG(text) notes a word, and a function that gives the words so far.
local function withHooks(provider, fields)
  local log = harness.folder() .. "/log"
  fields = fields:gsub("LOG(%b())", function(text)
    return ('io.open(%q, "a"):write(%s, " "):close()'):format(log, text)
  end)
  local source = ([[{
    backend = moonbox.backend(%q, { allowUnenforcedEgress = true }),
    %s
  }]]):format(provider, fields)
  return harness.definition(source), function()
    return moonbox.fs.readFile(log) or ""
  end
end

for provider, plain in pairs(checks.hostProviders()) do
  describe("a session on " .. provider, function()
    it("is made once by 32 racing callers, although the winner is killed in onSession", function()
      local file, log = withHooks(
        provider,
        [[onSession = function(ctx)
          local sandbox = ctx.use()
          sandbox:run "echo begun >> steps"
          LOG("setup")
          if os.getenv "STALL" then sandbox:run(os.getenv "STALL") end
          sandbox:run "echo ended >> steps"
        end]]
      )
      local session, sleep = checks.session(file), checks.uniqueSleep()
      local winner <close> =
        harness.start(session:arguments("run", "--", "true"), { env = { STALL = sleep } })
      checks.awaitRunning(sleep)
      local others = {}
      for index = 1, 31 do
        others[index] = session:start("run", "--", "cat", "steps")
      end
      assert.equal("[]\n", harness.ok { "ls", "-f", file, "--json" })
      winner:kill()
      for _, other in ipairs(others) do
        assert.same({ "begun\nended\n", "" }, { checks.readAll(other), checks.readAll(other.stderr) })
        assert.equal(0, other:wait().exitCode)
        other:close()
      end
      assert.equal("setup setup ", log())
      assert.equal(1, #moonbox.load(file):list())
      assert.same({}, checks.processesWith(sleep))
    end)

    it("is started once by racing callers after a stop", function()
      local file, log = withHooks(provider, 'onResume = function() LOG("resume") end')
      local session = checks.session(file)
      session:sh "true"
      session:ok "stop"
      local race = "for i in {1..16}; do $MOONBOX run %s -c 'echo $PPID' & done | sort | uniq -c"
      assert.matches("^ *16 %d+\n$", checks.shell(race:format(session:words())).stdout)
      assert.equal("resume ", log())
    end)

    it("survives racing verbs", function()
      local session = checks.session(plain)
      local race = [[for verb in 'run -c true' 'run -c true' stop rm inspect ps; do
        for i in {1..30}; do $MOONBOX $verb %s; done & done; wait]]
      local said = checks.shell(race:format(session:words())).stderr
      for _, sign in ipairs { "attempt to", "state file", "internal error", "cannot remove" } do
        checks.lacks(said, sign)
      end
      assert.equal("hi\n", session:sh "echo hi")
      local folder = session:json("inspect").directory
      session:ok "rm"
      assert.is_nil(moonbox.fs.stat(folder))
    end)

    it("starts again with its files after a reboot, and shows old jobs as lost", function()
      local session, sleep, bystander = checks.session(plain), checks.uniqueSleep(), checks.uniqueSleep()
      local id = session:detach("echo kept > f; echo said; exec " .. sleep)
      local follower <close> = session:start("logs", "--follow", id)
      checks.readUntil(follower, "said")
      checks.awaitRunning(sleep)
      local folder = session:json("inspect").directory
      checks.killGuest(folder)
      for _, pid in ipairs(checks.processesWith(sleep)) do
        checks.shell("kill -9 " .. pid)
      end
      assert.equal(1, follower:wait().exitCode)
      assert.equal("stopped", session:json("inspect").state)

      -- On native this gets the lost job's pid.
      session:detach("exec " .. bystander)
      assert.equal("kept\n", session:sh "cat f")
      assert.equal("lost", session:json("ps")[1].state)
      assert.equal("said\n", session:ok("logs", id))
      checks.refused(session:cli("wait", id), 125, "lost")
      session:ok("kill", id)
      assert.equal("running", session:json("ps")[2].state)
    end)

    it("stops when idle, but not during a silent job, and listing is not activity", function()
      local options =
        "{ backend = moonbox.backend(%q, { idleTimeoutMs = 100, allowUnenforcedEgress = true }) }"
      local session = checks.session(harness.definition(options:format(provider)))
      local id = session:detach "sleep .6; echo x > f"
      harness.eventually(function()
        harness.ok { "ls" }
        return session:json("inspect").state == "stopped"
      end, "the idle stop")
      assert.equal("x\n", session:sh "cat f")
      assert.equal(0, session:cli("wait", id).exitCode)
    end)

    it("serves callers that arrive just as it stops for being idle", function()
      local options = "{ backend = moonbox.backend(%q, { idleTimeoutMs = 1, allowUnenforcedEgress = true }) }"
      local session = checks.session(harness.definition(options:format(provider)))
      local race = "for j in 1 2; do for i in {1..50}; do $MOONBOX run %s -- echo hi; done & done; wait"
      local result = checks.shell(race:format(session:words()))
      assert.same({ ("hi\n"):rep(100), "" }, { result.stdout, result.stderr })
    end)

    it("gives processes SIGTERM at a stop", function()
      local session = checks.session(plain)
      local id = session:detach "trap 'echo saved > f; exit' TERM; echo ready; while :; do sleep .01; done"
      local follower <close> = session:start("logs", "--follow", id)
      checks.readUntil(follower, "ready")
      session:ok "stop"
      assert.equal("saved\n", session:sh "cat f")
    end)

    it("is removed whole, with mode-000 folders and very deep ones", function()
      local session = checks.session(plain)
      session:sh [[mkdir -p shut/inner; touch shut/inner/f; chmod 0 shut/inner shut
        python3 -c 'import os
for _ in range(3000): os.mkdir("deep"); os.chdir("deep")'; chmod 0 .]]
      local folder = session:json("inspect").directory
      session:ok "rm"
      assert.is_nil(moonbox.fs.stat(folder))
    end)
  end)
end

describe("hooks", function()
  it("run when they should, with the session's name", function()
    local file, log = withHooks(
      "native",
      [[onSession = function(ctx) LOG("session:" .. ctx.session.id) end,
        onResume = function(ctx) LOG("resume:" .. ctx.use():run("cat f").stdout) end,
        onDestroy = function(ctx) LOG("destroy:" .. ctx.use():readFile "f") end]]
    )
    local session = checks.session(file, "work")
    session:sh "printf 1 > f"
    session:ok "stop"
    session:sh "printf 2 > f"
    session:sh "true"
    session:ok "rm"
    session:ok "rm"
    assert.equal("session:work resume:1 destroy:2 ", log())
  end)

  it("run onSession again on fresh files after a failure", function()
    local session = checks.session((withHooks(
      "native",
      [[onSession = function(ctx)
        ctx.use():run "echo try >> tries"
        assert(not os.getenv "FAIL", "no luck")
      end]]
    )))
    local failed = harness.cli(session:arguments("run", "-c", "echo ran"), { env = { FAIL = "1" } })
    checks.refused(failed, 125, "onSession failed", "sandbox.lua:6", "no luck")
    assert.equal("", failed.stdout)
    assert.equal("try\n", session:sh "cat tries")
  end)

  it("run onResume again after a failure", function()
    local file, log =
      withHooks("native", 'onResume = function() assert(not os.getenv "FAIL", "no luck"); LOG("resume") end')
    local session = checks.session(file)
    session:sh "true"
    session:ok "stop"
    local failed = harness.cli(session:arguments("run", "-c", "true"), { env = { FAIL = "1" } })
    checks.refused(failed, 125, "onResume failed", "no luck")
    session:sh "true"
    assert.equal("resume ", log())
  end)

  it("keep the files when onDestroy fails, unless the removal is forced", function()
    local session = checks.session((withHooks("native", 'onDestroy = function() error "not saved" end')))
    session:sh "echo kept > f"
    checks.refused(session:cli "rm", 1, "onDestroy failed", "not saved")
    assert.equal("kept\n", session:sh "cat f")
    session:ok("rm", "--force")
    assert.equal(1, session:cli("inspect").exitCode)
  end)

  it("are not skipped in silence by a caller who has only the id", function()
    local file, log = withHooks(
      "native",
      'onResume = function() LOG("resume") end, onDestroy = function() LOG("destroy") end'
    )
    local sandbox = moonbox.load(file):session "s"
    sandbox:stop()
    assert.matches("without its onResume", harness.cli({ "run", "--id", sandbox.id, "--", "true" }).stderr)
    checks.refused(harness.cli { "rm", "--id", sandbox.id }, 1, "onDestroy", "--force")
    harness.ok { "rm", "-f", file, "--id", sandbox.id }
    assert.equal("destroy ", log())
  end)

  it("of one project never reach another's sandbox that is named by id", function()
    local file, log = withHooks("native", 'onDestroy = function() LOG("destroy") end')
    local here = { cwd = file:match "(.*)/" }
    harness.ok({ "trust" }, here)
    for _, case in ipairs { { harness.definition "{}", "" }, { file, "destroy " } } do
      harness.ok({ "rm", "--id", moonbox.load(case[1]):session("s").id }, here)
      assert.equal(case[2], log())
    end
  end)
end)

describe("gc", function()
  it("removes what a killed caller left half made, and nothing whole or in the making", function()
    local sleep = checks.uniqueSleep()
    local half =
      checks.session((withHooks("native", ("onSession = function(ctx) ctx.use():run %q end"):format(sleep))))
    local whole = checks.session(harness.definition "{}")
    whole:sh "echo kept > f"
    local caller <close> = half:start("run", "-c", "true")
    checks.awaitRunning(sleep)
    assert.equal("[]\n", harness.ok { "gc", "--json" })
    caller:kill()
    caller:wait()
    checks.contains(harness.ok { "gc" }, half.name)
    assert.same({}, checks.processesWith(sleep))
    assert.equal("[]\n", harness.ok { "gc", "--json" })
    assert.equal("kept\n", whole:sh "cat f")
  end)
end)
