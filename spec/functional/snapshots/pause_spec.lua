local checks = require "spec.support.checks"
local harness = require "spec.support.harness"
local moonbox = require "moonbox"
local trees = require "spec.support.trees"

local function stateOf(command)
  for _, pid in ipairs(checks.processesWith(command)) do
    local state = moonbox.fs.readFile("/proc/" .. pid .. "/stat"):match "%(sleep%) (%a)"
    if state then
      return state
    end
  end
end

local function awaitState(command, state)
  harness.eventually(function()
    return stateOf(command) == state
  end, "the state " .. state)
end

for provider, file in pairs(checks.hostProviders()) do
  describe("pause on " .. provider, function()
    local session, sleep
    before_each(function()
      session, sleep = checks.session(file), checks.uniqueSleep()
    end)
    after_each(function()
      session:ok "rm"
    end)

    local function state()
      return session:json("inspect").state
    end

    it("stops every process until the next use, and shows in ls", function()
      session:sh(("(setsid %s >/dev/null 2>&1 &)"):format(sleep))
      awaitState(sleep, "S")
      session:ok "pause"
      session:ok "pause"
      assert.equal("T", stateOf(sleep))
      checks.contains(
        harness.ok({ "ls" }):match("[^\n]* " .. session.name:gsub("%p", "%%%0") .. " [^\n]*"),
        "paused"
      )
      session:ok "snapshot"
      session:ok "diff"
      assert.same({ "paused", "T" }, { state(), stateOf(sleep) })
      session:sh "true"
      assert.equal("running", state())
      awaitState(sleep, "S")
    end)

    it("leaves a process that was already stopped as it was", function()
      session:detach(sleep .. " & until grep -qx sleep /proc/$!/comm; do :; done; kill -STOP $!; wait")
      awaitState(sleep, "T")
      session:ok "pause"
      session:sh "true"
      session:ok "snapshot"
      assert.equal("T", stateOf(sleep))
    end)

    it("can be followed by stop, and leaves a stopped sandbox stopped", function()
      session:detach("trap 'echo tidy > f; exit' TERM; " .. sleep .. " & wait")
      awaitState(sleep, "S")
      session:ok "pause"
      session:ok "stop"
      session:ok "pause"
      assert.equal("stopped", state())
      assert.equal("tidy\n", session:sh "cat f")
    end)

    it("goes unnoticed by a shell with job control", function()
      local sandbox = moonbox.load(file):session(session.name)
      local shell = sandbox:spawn { argv = { "bash", "--norc", "-i" }, pty = {} }
      shell:write(sleep .. "; echo status $?.\n")
      awaitState(sleep, "S")
      for _ = 1, 20 do
        sandbox:pause()
        sandbox:resume()
      end
      awaitState(sleep, "S")
      sandbox:run(("pkill -xf '%s'"):format(sleep))
      checks.lacks(checks.readUntil(shell, "status 143."), "Stopped")
    end)

    it("catches a tree that keeps forking", function()
      local sandbox = moonbox.load(file):session(session.name)
      sandbox:spawn [[perl -e '$| = 1; open F, ">>log"; while ($n++ < 20000) { syswrite F, "x"; fork and exit }']]
      local log = sandbox:raw().directory .. "/workspace/log"
      harness.eventually(function()
        return moonbox.fs.stat(log)
      end)
      for _ = 1, 5 do
        sandbox:pause()
        local size = moonbox.fs.stat(log).size
        moonbox.sleep(20)
        assert.equal(size, moonbox.fs.stat(log).size)
        sandbox:resume()
      end
    end)

    it("does not count against a command's timeout", function()
      local sandbox = moonbox.load(file):session(session.name)
      local process = sandbox:spawn { command = "cat", stdin = true, timeoutMs = 1500 }
      sandbox:pause()
      moonbox.sleep(1700)
      process:closeStdin()
      assert.equal(0, process:wait().exitCode)
    end)

    it("ends when a caller that holds the sandbox still is killed", function()
      session:detach(sleep)
      awaitState(sleep, "S")
      local holder = checks.startScript(([[
        local link = require("moonbox.host.guest").reach(%q, 30000)
        require "moonbox.snapshots.freeze"(link, function() moonbox.sleep(60000) end)
      ]]):format(session:json("inspect").directory))
      awaitState(sleep, "T")
      local waiting = session:start("run", "-c", "echo served")
      holder:kill "KILL"
      checks.readUntil(waiting, "served")
      awaitState(sleep, "S")
    end)
  end)
end

describe("a paused sandbox with no process", function()
  it("still stops when it is idle", function()
    local definition = trees.define("native", {}, { idleTimeoutMs = 50 })
    local sandbox = definition:create()
    sandbox:pause()
    assert.equal("paused", definition:list()[1].state)
    sandbox:shutdown()
    harness.eventually(function()
      return definition:list()[1].state == "stopped"
    end)
  end)
end)
