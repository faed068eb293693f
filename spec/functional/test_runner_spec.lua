local harness = require "spec.support.harness"
local moonbox = require "moonbox"

describe("the test runner", function()
  local function runSpec(body, env)
    env = env or {}
    env.MOONBOX_PROGRAM = harness.program
    local file = harness.folder { ["a_spec.lua"] = ('it("a test", function() %s end)'):format(body) }
    return moonbox.process.run { argv = { harness.root .. "/scripts/spec", file .. "/a_spec.lua" }, env = env }
  end

  local function supervise(command)
    local program = harness.program:gsub("bin/moonbox$", "supervise")
    return moonbox.process.run { argv = { program, "2", "sh", "-c", command } }
  end

  it("counts passes and failures", function()
    assert.equal("1 passed, 0 failed, 0 skipped\n", runSpec("assert.equal(1, 1)").stdout)
    local result = runSpec "assert.equal(1, 2)"
    assert.equal(1, result.exitCode)
    assert.matches("FAILED a test.*0 passed, 1 failed", result.stdout)
  end)

  it("lets CI skip only what another of its passes runs", function()
    assert.matches(
      "a test: no kernel\n0 passed, 0 failed, 1 sk",
      runSpec('pending "no kernel"', { CI = "" }).stdout
    )
    assert.matches("0 passed, 1 failed", runSpec('pending "no kernel"', { CI = "true" }).stdout)
    assert.matches("0 failed, 1 skipped", runSpec('pending "only as root"', { CI = "true" }).stdout)
  end)

  it("names the test in which a file crashes", function()
    local result = runSpec 'os.execute "kill -KILL $PPID"'
    assert.equal(137, result.exitCode)
    assert.matches("The last test to start: a test", result.stdout)
  end)

  it("fails on what a sanitizer logs", function()
    local result = runSpec [[os.execute "echo overflow >>$MOONBOX_SANITIZER_LOG"]]
    assert.equal(1, result.exitCode)
    assert.matches("a sanitizer reported this:\noverflow", result.stdout)
  end)

  it("ends and reports what hangs or is left behind", function()
    assert.equal(3, supervise("sleep 0.05 & exit 3").exitCode)
    local function check(command, status)
      return function()
        local result = supervise(command)
        assert.equal(status, result.exitCode)
        assert.matches("FAILED.*sleep 60", result.stdout)
        assert.is_nil(moonbox.fs.stat("/proc/" .. result.stdout:match "%d+"))
      end
    end
    moonbox.all { check("setsid sleep 60 & echo $!", 123), check("sleep 60 & echo $!; wait; : sleep 60", 124) }
  end)
end)
