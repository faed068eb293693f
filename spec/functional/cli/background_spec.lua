local checks = require "spec.support.checks"
local harness = require "spec.support.harness"
local moonbox = require "moonbox"

local UNTIL_GO = "until [[ -e go ]]; do sleep .01; done"

for provider, file in pairs(checks.hostProviders()) do
  describe("background processes on " .. provider, function()
    local session
    before_each(function()
      session = checks.session(file)
    end)

    it("are started, listed, read and waited for by separate callers", function()
      local text = "echo early; echo warning >&2; " .. UNTIL_GO .. "; echo late; exit 7"
      local id = session:detach(text)
      local follower <close> = session:start("logs", "--follow", id)
      checks.readUntil(follower, "early\n")
      checks.readUntil(follower.stderr, "warning\n")
      local listed = session:json("ps")[1]
      assert.same({ id, "running", text }, { listed.id, listed.state, listed.command })
      local logs = session:cli("logs", id)
      assert.same({ "early\n", "warning\n", 0 }, { logs.stdout, logs.stderr, logs.exitCode })

      session:sh "touch go"
      assert.equal("late\n", checks.readAll(follower))
      assert.equal(7, session:cli("wait", id).exitCode)
      assert.equal(1, #session:json "ps")
      assert.matches(id .. " +exited +7", session:ok "ps")
    end)

    it("are killed with all that they started", function()
      local sleep = checks.uniqueSleep()
      local id = session:detach(("(setsid %s &); %s"):format(sleep, sleep))
      checks.awaitRunning(sleep, 2)
      session:ok("kill", id)
      assert.same({}, checks.processesWith(sleep))
      assert.equal(143, session:cli("wait", id).exitCode)
      session:ok("kill", id)
    end)

    it("take a chosen signal", function()
      local id = session:detach "trap 'exit 8' USR1; echo ready; while :; do sleep .01; done"
      local follower <close> = session:start("logs", "--follow", id)
      checks.readUntil(follower, "ready")
      checks.refused(session:cli("kill", "--signal", "NOPE", id), 1, "NOPE is not a signal")
      session:ok("kill", "--signal", "sigusr1", id)
      assert.equal(8, session:cli("wait", id).exitCode)
    end)

    it("time out with nobody attending", function()
      local id = session:ok("run", "-d", "--timeout", "50ms", "--", "sleep", "60"):match "%d+"
      assert.equal(124, session:cli("wait", id).exitCode)
      assert.is_true(session:json("ps")[1].timedOut)
    end)

    it("report a failure to start, and ids that do not exist", function()
      checks.refused(session:cli("run", "-d", "--", "no-such-program"), 127, "cannot run")
      assert.same({}, session:json "ps")
      checks.refused(session:cli("logs", "99"), 1, "no process 99")
      checks.refused(session:cli("kill", "x"), 1, "no process x")
      checks.refused(session:cli("wait", "99"), 125, "no process 99")
    end)

    it("include a command whose caller was killed: every byte once, and its status", function()
      local caller <close> =
        session:start("run", "-c", "seq 1000; " .. UNTIL_GO .. "; seq 1001 200000; exit 7")
      checks.readUntil(caller, "\n1000\n")
      caller:kill()
      caller:wait()
      session:sh "touch go"
      local id = session:json("ps")[1].id
      assert.equal(7, session:cli("wait", id).exitCode)
      assert.is_true(checks.shell("seq 200000").stdout == session:ok("logs", id))
    end)

    it("go on when a reader's pipe closes", function()
      local id = session:detach "while :; do echo tick; sleep .01; done"
      local result = checks.shell(("$MOONBOX logs --follow %s %s | head -1"):format(session:words(), id))
      assert.same({ "tick\n", "" }, { result.stdout, result.stderr })
      assert.equal("running", session:json("ps")[1].state)
    end)

    it("keep their output and status through a stop, and their ids are not used again", function()
      local finished = session:detach "echo done; exit 3"
      session:cli("wait", finished)
      local sleep = checks.uniqueSleep()
      local cut = session:detach(sleep)
      checks.awaitRunning(sleep)
      session:ok "stop"
      assert.equal("done\n", session:ok("logs", finished))
      assert.equal(3, session:cli("wait", finished).exitCode)
      assert.equal(143, session:cli("wait", cut).exitCode)
      assert.is_true(tonumber(session:detach "true") > tonumber(cut))
    end)
  end)
end

describe("ps", function()
  it("leaves a paused sandbox paused, which a command does not", function()
    local session = checks.session(harness.definition "{}")
    local function state()
      return moonbox.json.decode(session:ok "inspect").state
    end
    session:ok("run", "-d", "--", "sleep", "600")
    session:ok "pause"
    assert.matches("sleep 600", session:ok "ps")
    assert.equal("paused", state())
    session:sh "true"
    assert.equal("running", state())
  end)
end)
