local checks = require "spec.support.checks"
local harness = require "spec.support.harness"
local moonbox = require "moonbox"

-- Each case has a state folder of its own, so that anything left in it shows.
local home, options

local function leftovers()
  return checks.shell(("find %s/sandboxes -mindepth 2 -maxdepth 2"):format(home)).stdout
end

local function awaitNothingLeft()
  harness.eventually(function()
    return leftovers() == ""
  end, "the folder to go")
end

for provider, file in pairs(checks.hostProviders()) do
  describe("on " .. provider, function()
    before_each(function()
      home = harness.folder()
      options = { env = { MOONBOX_HOME = home } }
    end)

    describe("a throwaway", function()
      it("is fresh each time, and takes its processes and files with it", function()
        local sleep = checks.uniqueSleep()
        for _ = 1, 2 do
          assert.equal(
            "",
            harness.ok({ "run", "-f", file, "-c", ("ls; touch f; (setsid %s &)"):format(sleep) }, options)
          )
        end
        assert.same({}, checks.processesWith(sleep))
        assert.equal("", leftovers())
      end)

      for _, signal in ipairs { "KILL", "TERM", "HUP" } do
        it("dies with a caller that gets SIG" .. signal, function()
          local sleep = checks.uniqueSleep()
          local text = ("(setsid %s &); touch f; sleep .1; %s"):format(sleep, sleep)
          local caller <close> = harness.start({ "run", "-f", file, "-c", text }, options)
          checks.awaitRunning(sleep, 2)
          caller:kill(signal)
          checks.awaitGone(sleep)
          awaitNothingLeft()
        end)
      end

      it("leaves nothing after the next one, at whatever moment its caller is killed", function()
        local sleep = checks.uniqueSleep()
        for step = 0, 60 do
          local caller <close> = harness.start({ "run", "-f", file, "-c", sleep }, options)
          local moment = moonbox.now() + step * 0.15
          repeat
          until moonbox.now() > moment
          caller:kill()
          caller:wait()
        end
        checks.awaitGone(sleep)
        harness.eventually(function()
          harness.ok({ "run", "-f", file, "--", "sleep", "0.2" }, options)
          return leftovers() == ""
        end, "a janitor to remove it all")
      end)
    end)

    describe("what a killed caller has half made", function()
      local function definition(hook, sleep)
        return harness.definition(
          ("{ backend = moonbox.load(%q).fields.backend, workspace = %q, %s = function(ctx) ctx.use():run %q end }"):format(
            file,
            harness.folder { f = "own" },
            hook,
            sleep
          )
        )
      end

      local function find(tests)
        return checks.shell(("find %s/sandboxes -mindepth 2 %s"):format(home, tests)).stdout
      end

      it("goes by itself if it is a template", function()
        local sleep = checks.uniqueSleep()
        local caller <close> =
          harness.start({ "run", "-f", definition("bootstrap", sleep), "--", "true" }, options)
        checks.awaitRunning(sleep)
        harness.eventually(function()
          return checks.shell(("pgrep -P %d -f janitor"):format(caller.pid)).exitCode == 0
        end, "its janitor")
        checks.contains(find "", "/.templates/")
        caller:kill()
        harness.eventually(function()
          return find "! -name .templates" == ""
        end, "the template to go")
      end)

      it("goes with an rm of anything, unlike what is whole or in the making", function()
        local sleep = checks.uniqueSleep()
        harness.ok({ "run", "-f", file, "-s", "whole", "-c", "echo kept > f" }, options)
        harness.ok({ "snapshot", "-f", file, "-s", "whole", "kept" }, options)
        local half = definition("onSession", sleep)
        local caller <close> = harness.start({ "run", "-f", half, "-s", "half", "--", "true" }, options)
        checks.awaitRunning(sleep)
        harness.ok({ "rm", "-f", file, "-s", "absent" }, options)
        checks.contains(leftovers(), "half")
        caller:kill()
        caller:wait()
        harness.eventually(function()
          harness.ok({ "rm", "-f", file, "-s", "absent" }, options)
          return not leftovers():find "half"
        end, "the folder to go")
        assert.same({}, checks.processesWith(sleep))
        checks.contains(find "-name snapshot.json", "/.templates/", "/.snapshots/")
        assert.equal("kept\n", harness.ok({ "run", "-f", file, "-s", "whole", "--", "cat", "f" }, options))
        harness.ok({ "rm", "-f", file, "-s", "whole" }, options)
      end)
    end)

    describe("a scoped sandbox", function()
      local sleep, opening
      before_each(function()
        sleep = checks.uniqueSleep()
        opening = ("local sandbox = moonbox.load(%q):createScoped()\nsandbox:spawn %q\n"):format(file, sleep)
      end)

      for name, case in pairs {
        ["the end of its scope"] = {
          "do local _ <close> = sandbox end\nassert(not pcall(sandbox.run, sandbox, 'true'))",
          0,
        },
        ["the end of the script"] = { "", 0 },
        ["an error"] = { "error 'broken'", 1 },
        ["os.exit"] = { "os.exit(6)", 6 },
        ["os.exit in a task"] = {
          "moonbox.all { function() os.exit(6) end, function() moonbox.sleep(6e5) end }",
          6,
        },
      } do
        it("is destroyed at " .. name, function()
          assert.equal(case[2], checks.script(opening .. case[1], options).exitCode)
          assert.equal("", leftovers())
          assert.same({}, checks.processesWith(sleep))
        end)
      end

      for name, case in pairs {
        ["SIGINT during a wait"] = { "INT", "moonbox.sleep(6e5)" },
        ["SIGTERM during a command"] = { "TERM", "sandbox:run 'sleep 600'" },
        ["SIGINT during a busy loop"] = { "INT", "while true do end" },
        ["SIGKILL"] = { "KILL", "moonbox.sleep(6e5)" },
      } do
        it("is destroyed after " .. name, function()
          local caller <close> = checks.startScript(opening .. "print 'ready'\n" .. case[2], options)
          checks.readUntil(caller, "ready")
          caller:kill(case[1])
          local status = caller:wait()
          assert.equal(
            ({ INT = 130, TERM = 143, KILL = 137 })[case[1]],
            status.exitCode or 128 + status.signal
          )
          checks.awaitGone(sleep)
          awaitNothingLeft()
        end)
      end
    end)
  end)
end

describe("a script that cannot be interrupted", function()
  it("still ends by SIGTERM, and its scoped sandbox goes", function()
    home = harness.folder()
    local callers = {}
    for index, stuck in ipairs {
      "io.read()",
      "coroutine.wrap(function() while true do end end)()",
      "while true do pcall(function() while true do end end) end",
    } do
      local source = "moonbox.defineSandbox({}):createScoped()\nprint 'ready'\n" .. stuck
      callers[index] = checks.startScript(source, { env = { MOONBOX_HOME = home } })
    end
    finally(function()
      for _, caller in ipairs(callers) do
        caller:kill()
      end
    end)
    for _, caller in ipairs(callers) do
      checks.readUntil(caller, "ready")
      caller:kill "TERM"
    end
    awaitNothingLeft()
    for _, caller in ipairs(callers) do
      local status = caller:wait()
      assert.equal(143, status.exitCode or 128 + status.signal)
    end
  end)
end)
