local checks = require "spec.support.checks"
local harness = require "spec.support.harness"
local moonbox = require "moonbox"

-- The terminal in which the user sits is that of a process in a `local` sandbox.
local desk = moonbox.load(harness.definition(checks.LOCAL)):session "desk"

local function sit(command, cwd)
  return desk:spawn {
    command = command,
    workingDirectory = cwd,
    env = { MOONBOX = harness.program, TERM = "vt220" },
    pty = { cols = 100, rows = 30 },
  }
end

local function restoring(command)
  return sit(
    "before=$(stty -g); " .. command .. '; echo "status $?"; [[ $(stty -g) == "$before" ]] && echo restored'
  )
end

describe("run -t", function()
  it("gives the command a terminal of the caller's size and kind", function()
    local user = sit [[$MOONBOX run -t -c 'test -t 0 && test -t 2 && echo "$(stty size) $TERM"']]
    assert.equal("30 100 vt220\r\n", checks.readAll(user))
  end)

  it("gives none without -t", function()
    local user =
      sit [[$MOONBOX run -c 'test -t 0 || test -t 1 || test -t 2 || (: </dev/tty) 2>&- || echo none']]
    assert.equal("none\r\n", checks.readAll(user))
  end)

  it("gives one where the caller has none", function()
    assert.equal("24 80\r\n", harness.ok { "run", "-t", "--", "stty", "size" })
  end)

  it("ends input that has no last newline", function()
    checks.contains(harness.ok({ "run", "-t", "--", "wc", "-c" }, { stdin = "abc" }), "3\r\n")
  end)

  it("follows a resize", function()
    local user =
      sit [[$MOONBOX run -t -c 'trap "stty size; exit" WINCH; echo ready; while :; do sleep .02; done']]
    checks.readUntil(user, "ready")
    user:resize(132, 43)
    checks.readUntil(user, "43 132")
  end)

  it("delivers the last bytes before the exit", function()
    local printed = checks.readAll(sit "$MOONBOX run -t -c 'seq 20000; printf end'")
    assert.equal("20000\r\nend", printed:sub(-10))
    assert.equal(20000, select(2, printed:gsub("\n", "")))
  end)

  for ending, case in pairs {
    ["an exit"] = { "-c 'exit 3'", 3 },
    ["a timeout"] = { "--timeout 50ms -- sleep 60", 124 },
    ["a failure to start"] = { "-- no-such-program", 127 },
  } do
    it("restores the terminal after " .. ending, function()
      checks.contains(
        checks.readAll(restoring("$MOONBOX run -t " .. case[1])),
        "status " .. case[2],
        "restored"
      )
    end)
  end

  it("restores the terminal when the sandbox dies", function()
    local session = checks.session(harness.definition "{}")
    local user = restoring("$MOONBOX run -t " .. session:words() .. " -c 'echo ready; sleep 60'")
    checks.readUntil(user, "ready")
    checks.killGuest(session:json("inspect").directory)
    checks.contains(checks.readAll(user), "the sandbox has stopped", "status 125", "restored")
  end)
end)

describe("run without -t on a terminal", function()
  it("is ended by Ctrl-C", function()
    local sleep = checks.uniqueSleep()
    local user = sit("exec $MOONBOX run -- " .. sleep)
    checks.awaitRunning(sleep)
    user:write "\3"
    assert.equal(130, user:wait().exitCode)
    assert.same({}, checks.processesWith(sleep))
  end)

  it("runs as a background job of the shell", function()
    local user = sit "set -m; $MOONBOX run -c 'sleep .2; echo finished' & wait $!; echo status $?"
    user:write "typed meanwhile\n"
    checks.contains(checks.readAll(user), "finished", "status 0")
  end)
end)

describe("shell", function()
  it("is interactive: Ctrl-C ends only the running command", function()
    local sleep = checks.uniqueSleep()
    local user = restoring "$MOONBOX shell"
    checks.readUntil(user, "/workspace$ ")
    user:write(sleep .. "\r")
    checks.awaitRunning(sleep)
    user:write "\3"
    checks.readUntil(user, "/workspace$ ")
    user:write 'echo "was $?"; exit 9\r'
    checks.contains(checks.readAll(user), "was 130", "status 9", "restored")
  end)

  it("reads a script from a pipe", function()
    local result = harness.cli({ "shell" }, { stdin = "echo $((6 * 7))\nexit 4\n" })
    assert.same({ "42\n", 4 }, { result.stdout, result.exitCode })
  end)
end)

describe("the question about trust", function()
  it("runs the definition after a yes, and remembers only that", function()
    local folder = harness.folder { ["sandbox.lua"] = 'return require("moonbox").defineSandbox {}' }
    for _, case in ipairs { { "\n", 1 }, { "no\n", 1 }, { "Y\n", 0 } } do
      assert.equal(1, harness.cli({ "check" }, { cwd = folder }).exitCode)
      local user = sit("$MOONBOX check", folder)
      checks.readUntil(user, "[y/N]")
      user:write(case[1])
      assert.equal(case[2], user:wait().exitCode)
    end
    harness.ok({ "check" }, { cwd = folder })
  end)
end)
