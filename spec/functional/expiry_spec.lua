local harness = require "spec.support.harness"
local moonbox = require "moonbox"

local function policy(kind, value, action)
  return ("lifecycle = { expirationPolicies = { { type = %q, value = %q, action = %q } } }"):format(
    kind,
    value,
    action
  )
end

-- Moves a sandbox's creation and last activity into the past, so that no spec waits for days.
local function age(folder, ms)
  local record = moonbox.json.decode(moonbox.fs.readFile(folder .. "/sandbox.json"))
  record.createdAt = record.createdAt - ms
  moonbox.fs.writeFile(folder .. "/sandbox.json", moonbox.json.encode(record))
  moonbox.fs.writeFile(folder .. "/jobs/activity", string.pack("<i8", record.createdAt))
end

local DAY = 86400000

for _, provider in ipairs { "native", "local" } do
  -- The means to call moonbox on a session. A case with a term of real time makes only one call before
  -- it waits, since a second could come too late.
  local function unmade(options, fields)
    local source = "{ backend = moonbox.backend(%q, { allowUnenforcedEgress = true, %s }), %s }"
    local self = { file = harness.definition(source:format(provider, options, fields or "")) }
    function self.cli(verb, ...)
      return harness.cli { verb, "-f", self.file, "-s", "s", ... }
    end
    function self.state()
      return (moonbox.load(self.file):list()[1] or {}).state
    end
    function self.stopAndAge(ms)
      local folder = moonbox.json.decode(self.cli("inspect").stdout).directory
      self.cli "stop"
      age(folder, ms)
      return folder
    end
    function self.reaches(state)
      harness.eventually(function()
        return self.state() == state
      end, "the state " .. tostring(state))
    end
    return self
  end

  -- One that holds the file `kept`.
  local function session(options, fields)
    local self = unmade(options, fields)
    assert.equal(0, self.cli("run", "-c", "touch kept").exitCode)
    return self
  end

  describe("expiry on " .. provider, function()
    it("deletes nothing unless the definition asks", function()
      local s = session ""
      s.stopAndAge(1000 * DAY)
      harness.ok { "gc" }
      assert.equal("kept\n", s.cli("run", "--", "ls").stdout)
    end)

    it("gives a session a new sandbox after its ttl, and not before", function()
      local s = session 'ttl = "2d"'
      s.stopAndAge(DAY)
      assert.equal("kept\n", s.cli("run", "--", "ls").stdout)
      s.stopAndAge(DAY)
      assert.equal("expired", s.state())
      local result = s.cli("run", "--", "ls")
      assert.same({ 0, "" }, { result.exitCode, result.stdout })
      assert.matches("had expired", result.stderr)
    end)

    it("does not resume an expired sandbox", function()
      local s = session 'ttl = "1d"'
      local id = s.stopAndAge(2 * DAY):match "[^/]*$"
      local definition = moonbox.load(s.file)
      assert.equal("not_found", harness.failure(definition.resume, definition, id).code)
      assert.is_nil(s.state())
    end)

    it("lets gc delete what expired while nothing ran", function()
      local old, young =
        session(policy("ttl-idle", "1d", "delete")), session(policy("ttl-idle", "3d", "delete"))
      local folder = old.stopAndAge(2 * DAY)
      young.stopAndAge(2 * DAY)
      assert.matches(folder:match "[^/]*$", harness.ok { "gc" }, 1, true)
      assert.is_nil(moonbox.fs.stat(folder))
      assert.equal("stopped", young.state())
    end)

    it("keeps a sandbox whose definition no longer asks for deletion", function()
      local s = session 'ttl = "1d"'
      s.stopAndAge(2 * DAY)
      moonbox.fs.writeFile(s.file, (moonbox.fs.readFile(s.file):gsub('ttl = "1d"', "")))
      assert.matches("definition has changed", harness.cli({ "gc" }).stderr)
      assert.equal("kept\n", s.cli("run", "--", "ls").stdout)
    end)

    it("runs onDestroy first, and so leaves that to a gc that has the definition", function()
      local saved = harness.folder() .. "/saved"
      local hook = "onDestroy = function(ctx) moonbox.fs.writeFile(%q, ctx.use():run('ls').stdout) end"
      local s = session('ttl = "1d"', hook:format(saved))
      s.stopAndAge(2 * DAY)
      assert.matches("onDestroy", harness.cli({ "gc" }).stderr)
      assert.equal("expired", s.state())
      harness.ok { "gc", "-f", s.file }
      assert.is_nil(s.state())
      assert.equal("kept\n", moonbox.fs.readFile(saved))
    end)

    it("learns from a gc with the definition that onDestroy has come or gone", function()
      local s = session('ttl = "2d"', "description = ''")
      local plain = moonbox.fs.readFile(s.file)
      local folder = s.stopAndAge(DAY)
      moonbox.fs.writeFile(s.file, (plain:gsub("description = ''", "onDestroy = function() end")))
      harness.ok { "gc", "-f", s.file }
      age(folder, 2 * DAY)
      assert.matches("its onDestroy must run", harness.cli({ "gc" }).stderr)
      moonbox.fs.writeFile(s.file, plain)
      harness.ok { "gc", "-f", s.file }
      assert.is_nil(s.state())
    end)

    it("deletes a running sandbox when its ttl ends, with no caller there", function()
      local saved = harness.folder() .. "/saved"
      local hook = "onDestroy = function(ctx) moonbox.fs.writeFile(%q, ctx.session.id) end"
      local s = unmade('ttl = "700ms"', hook:format(saved))
      s.cli("run", "-d", "--", "sleep", "600")
      s.reaches(nil)
      assert.equal("s", moonbox.fs.readFile(saved))
    end)

    it("counts a running process as activity, and deletes once that has ended", function()
      local saved = harness.folder() .. "/saved"
      local hook =
        "onDestroy = function(ctx) moonbox.fs.writeFile(%q, ctx.use():readFile 'late' or 'cut') end"
      local s = unmade(policy("ttl-idle", "400ms", "delete"), hook:format(saved))
      s.cli("run", "-d", "-c", "sleep 1; echo whole > late")
      s.reaches(nil)
      assert.equal("whole\n", moonbox.fs.readFile(saved))
    end)

    it("stops at a date, once, and keeps the files", function()
      local hook = 'onSession = function(ctx) ctx.use():run "touch kept; sleep 600 &" end'
      local s = unmade(policy("date", os.date("!%Y-%m-%dT%H:%M:%SZ", os.time() + 2), "stop"), hook)
      moonbox.load(s.file):session("s"):shutdown()
      s.reaches "stopped"
      assert.equal("kept\n", s.cli("run", "-c", "sleep 0.3; ls").stdout)
    end)

    it("does not take a sandbox that died while busy for idle", function()
      local s = session(policy("ttl-idle", "1d", "delete"))
      moonbox.fs.writeFile(s.stopAndAge(5 * DAY) .. "/jobs/activity", string.pack("<i8", 0))
      harness.ok { "gc" }
      assert.equal("kept\n", s.cli("run", "--", "ls").stdout)
    end)

    it("gives racing callers of an expired session one new sandbox", function()
      local s = session 'ttl = "1d"'
      s.stopAndAge(2 * DAY)
      local callers = {}
      for index = 1, 8 do
        callers[index] = function()
          return s.cli("run", "--", "touch", tostring(index)).exitCode
        end
      end
      assert.same({ 0, 0, 0, 0, 0, 0, 0, 0 }, moonbox.all(callers))
      assert.equal("1 2 3 4 5 6 7 8\n", s.cli("run", "-c", "echo *").stdout)
    end)

    it("ends a throwaway at its ttl", function()
      local file = harness.definition(
        ('{ backend = moonbox.backend(%q, { allowUnenforcedEgress = true, ttl = "2s" }) }'):format(provider)
      )
      local result = harness.cli { "run", "-f", file, "--", "sleep", "600" }
      assert.equal(137, result.exitCode)
      assert.matches("expired", result.stderr)
    end)
  end)
end

describe("expiration policies", function()
  local function problem(options)
    return harness.cli({
      "check",
      "-f",
      harness.definition(("{ backend = moonbox.backend('native', { %s }) }"):format(options)),
    }).stderr
  end

  it("need a unit, a zone and an action", function()
    assert.equal("", problem(policy("date", "2030-01-31T18:00:00+02:00", "delete")))
    assert.matches("with its zone", problem(policy("date", "2030-01-31T18:00:00", "delete")))
    assert.matches("with its zone", problem(policy("date", "2030-02-30T18:00:00Z", "delete")))
    assert.matches("a duration such as", problem(policy("ttl-idle", "5", "delete")))
    assert.matches(
      "lacks action",
      problem 'lifecycle = { expirationPolicies = { { type = "ttl-idle", value = "1d" } } }'
    )
  end)

  it("read dates as the C library writes them", function()
    local parse = require("moonbox.timestamp").parse
    math.randomseed(5)
    for _ = 1, 2000 do
      local moment, offset = math.random(86400, 1 << 33), math.random(-12 * 60, 14 * 60)
      local zone = ("%s%02d:%02d"):format(
        offset < 0 and "-" or "+",
        math.abs(offset) // 60,
        math.abs(offset) % 60
      )
      assert.equal(moment * 1000 + 250, parse(os.date("!%Y-%m-%dT%H:%M:%S.25", moment + offset * 60) .. zone))
    end
  end)
end)

describe("a date that has passed", function()
  local function run(action)
    local backend = ("moonbox.backend('native', { %s })"):format(
      policy("date", "2020-01-01T00:00:00Z", action)
    )
    local file = harness.definition("{ backend = " .. backend .. " }")
    return harness.cli { "run", "-f", file, "-s", "s", "-c", "sleep 0.3; echo alive" }
  end

  it("makes no sandbox that it would delete at once", function()
    local result = run "delete"
    assert.equal(125, result.exitCode)
    assert.matches("sandbox.lua:2: the date .* has passed", result.stderr)
  end)

  it("does not stop a newer sandbox", function()
    assert.equal("alive\n", run("stop").stdout)
  end)
end)

describe("a command that expiry ends", function()
  it("is told why", function()
    local backend = ("moonbox.backend('native', { %s })"):format(policy("ttl-max-age", "2s", "stop"))
    local file = harness.definition("{ backend = " .. backend .. " }")
    assert.matches("has expired", harness.cli({ "run", "-f", file, "-s", "s", "--", "sleep", "30" }).stderr)
  end)
end)
