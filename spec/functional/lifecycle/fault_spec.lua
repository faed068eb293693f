local atEachStep = require "spec.support.at_each_step"
local checks = require "spec.support.checks"
local harness = require "spec.support.harness"
local moonbox = require "moonbox"

local FILL, STATE, WHOLE = "mkdir -p d; echo x | tee f d/g ~/h /tmp/i", "cat f d/g ~/h /tmp/i", "x\nx\nx\nx\n"

local function session(options, fields)
  local source = ('{ backend = moonbox.backend("native", { %s }), %s }'):format(options, fields or "")
  return checks.session(harness.definition(source))
end

local function state(s)
  return harness.cli(s:arguments("run", "-c", STATE)).stdout
end

for fault, title in pairs { kill = "a kill", full = "a full disk" } do
  describe(title .. " at any step", function()
    it("of making a sandbox with limits leaves it whole or absent", function()
      local hook = ("onSession = function(ctx) assert(ctx.use():run(%q).exitCode == 0) end"):format(FILL)
      local s = session("memory = 128, pids = 50", hook)
      atEachStep(fault, s:arguments("run", "--", "true"), function()
        assert.equal(WHOLE, state(s))
        assert.matches("^5[01]\n$", harness.ok(s:arguments("run", "-c", "ulimit -u")))
        harness.ok(s:arguments "rm")
      end)
    end)

    it("of expiry leaves all of the old files or none", function()
      local s = session 'ttl = "1d"'
      local function filledRecord()
        harness.ok(s:arguments("run", "-c", FILL))
        harness.ok(s:arguments "stop")
        return moonbox.json.decode(harness.ok(s:arguments "inspect")).directory .. "/sandbox.json"
      end
      local function setCreation(path, time)
        local record = moonbox.json.decode(moonbox.fs.readFile(path))
        record.createdAt = time
        moonbox.fs.writeFile(path, moonbox.json.encode(record))
      end
      local record = filledRecord()
      setCreation(record, 1)
      atEachStep(fault, { "gc" }, function(succeeded)
        local kept = moonbox.fs.stat(record) ~= nil
        assert.is_false(kept and succeeded)
        if kept then
          setCreation(record, os.time() * 1000)
        end
        assert.equal(kept and WHOLE or "", state(s))
        setCreation(filledRecord(), 1)
      end, fault == "full" and 1 or nil) -- removing takes next to no room
      harness.ok(s:arguments "rm")
    end)
  end)
end
