-- Kills the caller, or fills the disk, at each call that changes a file.
local atEachStep = require "spec.support.at_each_step"
local checks = require "spec.support.checks"
local harness = require "spec.support.harness"
local moonbox = require "moonbox"
local trees = require "spec.support.trees"

local sh = trees.sh
local STATE = "cat f d/g ~/h /tmp/i; ls"

local function fill(sandbox, text)
  sh(sandbox, ("mkdir -p d; rm -f is-*; touch is-%s; echo %s | tee f d/g ~/h /tmp/i"):format(text, text))
  return sh(sandbox, STATE)
end

local function collected(name)
  return harness.eventually(function()
    harness.ok { "gc" }
    return #trees.names(trees.stored("native", name)) == 0
  end, "gc to empty " .. name)
end

for fault, title in pairs { kill = "a kill", full = "a full disk" } do
  describe(title .. " at any step", function()
    local session, definition, sandbox
    before_each(function()
      session = checks.session(harness.definition "{}")
      definition = moonbox.load(session.file)
      sandbox = definition:session(session.name)
    end)
    after_each(function()
      sandbox:destroy()
      for _, snapshot in ipairs(definition:snapshots()) do
        definition:deleteSnapshot(snapshot)
      end
      collected ".snapshots"
    end)

    it("of snapshot leaves a whole one or none, and nothing frozen", function()
      sandbox:snapshot "base"
      local expected, echo = fill(sandbox, "now"), sandbox:spawn { command = "cat", stdin = true }
      atEachStep(fault, session:arguments("snapshot", "s"), function(succeeded)
        echo:write "alive"
        checks.readUntil(echo, "alive")
        if #sandbox:snapshots() == 1 then
          assert.is_false(succeeded)
          sandbox:snapshot "s"
        end
        local copy <close> = definition:createScoped { snapshot = sandbox:snapshots()[2] }
        assert.equal(expected, sh(copy, STATE))
        sandbox:deleteSnapshot "s"
      end)
    end)

    it("of restore leaves all the old files or all the new ones", function()
      local new = fill(sandbox, "new")
      sandbox:snapshot "s"
      local old, outcomes = fill(sandbox, "old"), {}
      atEachStep(fault, session:arguments("restore", "s"), function(succeeded)
        sandbox:shutdown()
        local state = sh(sandbox, STATE)
        assert.is_true(state == new or state == old and not succeeded, state)
        assert.equal(state == new, #sandbox:diff "s" == 0)
        outcomes[state] = outcomes[state] or not succeeded
        fill(sandbox, "old")
      end)
      assert.is_true(outcomes[old] and (outcomes[new] or harness.isSanitized)) -- which skips steps
    end)

    it("of fork leaves a whole copy or none", function()
      local expected = fill(sandbox, "now")
      atEachStep(fault, session:arguments("fork", "copy"), function(succeeded)
        local exists = #definition:list() == 2
        assert.is_true(exists or not succeeded)
        local copy = exists and definition:session "copy" or sandbox:fork "copy"
        assert.equal(expected, sh(copy, STATE))
        copy:destroy()
      end)
      assert.same({}, sandbox:snapshots())
    end)

    it("of building a template leaves a whole one or none", function()
      local built = checks.session(
        harness.definition(
          ([[{ workspace = %q,
        bootstrap = function(ctx) ctx.use():run "echo built >> f" end }]]):format(
            harness.folder { f = "own\n" }
          )
        )
      )
      local seeded = moonbox.load(built.file)
      atEachStep(fault, built:arguments("run", "--", "true"), function()
        local made = seeded:session(built.name)
        assert.equal("own\nbuilt\n", made:readFile "f")
        assert.same({}, made:diff())
        made:destroy()
        require("moonbox.templates").collect(seeded)
      end)
      collected ".templates"
    end)
  end)
end
