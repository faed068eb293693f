local checks = require "spec.support.checks"
local harness = require "spec.support.harness"
local moonbox = require "moonbox"

describe("the command line", function()
  local verbs = {}
  for verb in harness.ok({ "--help" }):gmatch "\n  (%l+)  " do
    verbs[#verbs + 1] = verb
  end
  local exitsAsCommand = { run = true, shell = true, wait = true }

  it("lists its verbs", function()
    local expected =
      "check cp doctor gc inspect kill logs ls port providers ps rm run script shell stop trust wait"
    for verb in expected:gmatch "%l+" do
      checks.contains(" " .. table.concat(verbs, " ") .. " ", " " .. verb .. " ")
    end
  end)

  it("has help for each verb on stdout, and makes no state for it", function()
    local home = harness.folder() .. "/state"
    for _, verb in ipairs(verbs) do
      local result = harness.cli({ verb, "--help" }, { env = { MOONBOX_HOME = home } })
      assert.same({ 0, "" }, { result.exitCode, result.stderr })
      checks.contains(result.stdout, "usage: moonbox " .. verb, "--help")
      assert.equal(result.stdout, harness.ok { "help", verb })
    end
    assert.is_nil(moonbox.fs.stat(home))
  end)

  it("refuses an unknown option of each verb", function()
    for _, verb in ipairs(verbs) do
      local result = harness.cli { verb, "--hlep" }
      checks.refused(result, exitsAsCommand[verb] and 125 or 2, "no option --hlep", "did you mean --help?")
      assert.equal("", result.stdout)
    end
  end)

  it("prints its version", function()
    assert.equal("moonbox " .. moonbox.version .. "\n", harness.ok { "--version" })
  end)

  for _, case in ipairs {
    { {}, 2, "usage: moonbox VERB" },
    { { "rnu" }, 2, 'did you mean "run"?' },
    { { "exec" }, 2, 'did you mean "run"?' },
    { { "frobnicate" }, 2, 'no verb "frobnicate"\n' },
    { { "run", "--memory", "512" }, 125, "{ memory = ... }" },
    { { "rm", "demo" }, 2, "-s SESSION" },
    { { "-s", "a", "run" }, 2, "the verb comes first" },
    { { "ls", "extra" }, 2, 'does not take "extra"' },
    { { "ls", "--json=1" }, 2, "--json takes no value" },
    { { "ps" }, 2, "-s SESSION or --id ID" },
    { { "ps", "-s" }, 2, "--session needs a value" },
    { { "ps", "-s", "a", "-s", "b" }, 2, "given twice" },
    { { "ps", "-s", "a", "--id", "b" }, 2, "not both" },
    { { "logs", "-s", "a" }, 2, "needs more arguments" },
    { { "port", "-s", "a", "65536" }, 2, "not a port" },
    { { "cp", "-s", "a", "x", "y" }, 2, "colon" },
    { { "cp", "-s", "a", ":x", ":y" }, 2, "colon" },
    { { "ps", "-s", "never-made" }, 1, '"never-made" has no sandbox' },
    { { "stop", "--id", "never-made" }, 1, "no sandbox never-made" },
    { { "rm", "--id", "../x" }, 1, "not a sandbox id" },
    { { "check", "-f", "absent.lua" }, 1, "no file absent.lua" },
    { { "check", "-f", "/" }, 1, "Is a directory" },
    { { "check", "-f", "/dev/stdin" }, 1, "not a regular file" },
    { { "script", "absent.lua" }, 1, "no file absent.lua" },
    { { "run" }, 125, "either -c TEXT or" },
    { { "run", "-c", "true", "--", "true" }, 125, "either -c TEXT or" },
    { { "run", "-d", "-c", "true" }, 125, "-s SESSION" },
    { { "run", "-e", "NAME", "-c", "true" }, 125, "not K=V" },
    { { "run", "--timeout", "30", "-c", "true" }, 125, "--timeout must be a duration" },
    { { "run", "--mount", "x", "-c", "true" }, 125, "not SRC:DST" },
    { { "run", "-s", "../x", "-c", "true" }, 125, "not a session name" },
    { { "run", "-s", "", "-c", "true" }, 125, "not a session name" },
    { { "run", "--provider", "nativ", "-c", "true" }, 125, 'did you mean "native"?' },
    { { "run", "-u", "stranger", "-c", "true" }, 125, "no user stranger" },
    { { "wait", "-s", "never-made", "1" }, 125, "has no sandbox" },
  } do
    it(("exits %d for `%s`"):format(case[2], table.concat(case[1], " ")), function()
      local result = harness.cli(case[1])
      checks.refused(result, case[2], case[3])
      assert.equal("", result.stdout)
    end)
  end

  it("takes options in each usual form", function()
    local printed =
      harness.ok { "run", "-eA=1", "--env=B=2=3", "--env", "C=", "-w/tmp", "-c", "echo $A $B $C$PWD" }
    assert.equal("1 2=3 /tmp\n", printed)
    assert.equal("-s --help\n", harness.ok { "run", "echo", "-s", "--help" })
  end)

  it("fails when its output cannot be written", function()
    checks.refused(checks.shell "$MOONBOX ls >/dev/full", 1, "No space left")
    checks.refused(checks.shell "$MOONBOX run -- echo hi >/dev/full", 125, "stdout", "No space left")
  end)

  it("keeps a sandbox's text from steering the terminal in listings and messages", function()
    local session = checks.session(harness.definition "{}")
    session:detach ": \27[2J\194\155"
    checks.contains(session:ok "ps", ": \\x1b[2J\\x9b")
    checks.lacks(session:cli("run", "--", "\27[2J").stderr, "\27")
  end)
end)

describe("ls, inspect, stop and rm", function()
  it("follow a session through its life", function()
    local session =
      checks.session(harness.definition '{ backend = moonbox.backend("native", { labels = { a = "b" } }) }')
    local function listed()
      return moonbox.json.decode(harness.ok { "ls", "-f", session.file, "--json" })
    end
    assert.equal("[]\n", harness.ok { "ls", "-f", session.file, "--json" })
    session:sh "echo kept > f"
    local entry = listed()[1]
    assert.same({ session.name, "native", "running" }, { entry.session, entry.provider, entry.state })
    checks.contains(harness.ok { "ls" }, "ID", entry.id, session.file)

    for _ = 1, 2 do
      assert.equal("", session:ok "stop")
    end
    local facts = session:json "inspect"
    assert.same({ entry.id, "stopped", { a = "b" } }, { facts.id, facts.state, facts.labels })
    assert.equal("stopped", listed()[1].state)
    assert.equal("kept\n", harness.ok { "run", "--id", entry.id, "--", "cat", "f" })

    for _ = 1, 2 do
      assert.equal("", session:ok "rm")
    end
    assert.same({}, listed())
    assert.is_nil(moonbox.fs.stat(facts.directory))
    assert.equal("", session:sh "ls")
  end)
end)

describe("check", function()
  it("accepts a good definition and starts nothing", function()
    local file = harness.definition '{ onSession = function() error "ran" end }'
    checks.contains(harness.ok { "check", "-f", file }, file, "valid")
    assert.equal("[]\n", harness.ok { "ls", "-f", file, "--json" })
  end)

  it("refuses what the provider cannot enforce", function()
    checks.refused(harness.cli { "check", "--provider", "local" }, 1, "cannot enforce the network policy")
    harness.ok { "check", "-f", harness.definition(checks.LOCAL) }
  end)
end)

describe("doctor", function()
  local function findings(options)
    local result, byName = harness.cli({ "doctor", "--json" }, options), {}
    for _, finding in ipairs(moonbox.json.decode(result.stdout)) do
      byName[finding.check] = finding
    end
    return byName, result.exitCode
  end

  it("runs a command on the default provider, and leaves nothing", function()
    local before = #checks.list()
    local found, status = findings()
    assert.equal(0, status)
    checks.contains(found["provider native"].message, "ran a command")
    assert.equal(before, #checks.list())
  end)

  it("fails, and names the place, where state cannot be kept", function()
    local home = harness.folder { file = "" } .. "/file/state"
    local found, status = findings { env = { MOONBOX_HOME = home } }
    assert.same({ 1, false }, { status, found.state.ok })
    checks.contains(found.state.message, home, "Not a directory")
  end)
end)

describe("providers", function()
  it("lists capabilities", function()
    local isolates = {}
    for _, provider in ipairs(moonbox.json.decode(harness.ok { "providers", "--json" })) do
      isolates[provider.name] = provider.capabilities.isolation or false
    end
    assert.same({ true, false }, { isolates.native, isolates["local"] })
    checks.contains(harness.ok { "providers" }, "native", "edgeEgressEnforcement")
  end)
end)
