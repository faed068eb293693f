local checks = require "spec.support.checks"
local harness = require "spec.support.harness"
local moonbox = require "moonbox"

local RETURN = '\nreturn require("moonbox").defineSandbox {}'

describe("./sandbox.lua", function()
  local folder
  local function cli(...)
    return harness.cli({ ... }, { cwd = folder })
  end
  local function write(name, text)
    moonbox.fs.writeFile(folder .. "/" .. name, text)
  end
  local function hasRun()
    return os.remove(folder .. "/ran") ~= nil
  end
  local MARK = 'io.open("ran", "w"):close()'

  before_each(function()
    folder = harness.folder { ["sandbox.lua"] = MARK .. RETURN }
  end)

  it("is run by no verb until it is trusted", function()
    checks.refused(cli("run", "-c", "true"), 125, "sandbox.lua is not trusted", "moonbox trust")
    for _, line in ipairs {
      "shell",
      "check",
      "doctor",
      "ls",
      "gc",
      "providers",
      "ps -s a",
      "rm -s a",
      "inspect --id a",
    } do
      checks.contains(checks.shell("$MOONBOX " .. line .. " 2>&1", { cwd = folder }).stdout, "not trusted")
    end
    assert.is_false(hasRun())
    assert.equal(0, cli("trust").exitCode)
    hasRun()
    assert.equal(0, cli("run", "-c", "true").exitCode)
    assert.is_true(hasRun())
  end)

  it("takes no yes from a pipe", function()
    assert.equal(1, harness.cli({ "check" }, { cwd = folder, stdin = "y\n" }).exitCode)
    assert.is_false(hasRun())
  end)

  it("needs no trust with -f, and gains none from it", function()
    assert.equal(0, cli("check", "-f", "sandbox.lua").exitCode)
    assert.equal(1, cli("check").exitCode)
  end)

  it("loses trust when it changes, is copied, or is revoked", function()
    cli "trust"
    write("sandbox.lua", RETURN)
    checks.refused(cli "check", 1, "has changed")
    write("sandbox.lua", MARK .. RETURN)
    assert.equal(0, cli("check").exitCode)
    assert.equal(
      1,
      harness.cli({ "check" }, { cwd = harness.folder { ["sandbox.lua"] = MARK .. RETURN } }).exitCode
    )
    cli("trust", "--revoke")
    checks.refused(cli "check", 1, "not trusted")
  end)

  for _, loader in ipairs {
    'require "lib.part"',
    'dofile "lib/part.lua"',
    'assert(loadfile "lib/part.lua")()',
    'require("moonbox").load "lib/part.lua"',
    'package.path = "./lib/?.lua;" .. package.path; require "part"',
  } do
    it("loses trust when the file of `" .. loader .. "` changes", function()
      write("sandbox.lua", loader .. RETURN)
      write("lib/part.lua", RETURN)
      cli "trust"
      assert.equal(0, cli("check").exitCode)
      write("lib/part.lua", MARK .. RETURN)
      checks.refused(cli "check", 1, "lib/part.lua has changed")
      assert.is_false(hasRun())
    end)
  end

  it("covers a file that only a hook loads, once that is named", function()
    write(
      "sandbox.lua",
      'return require("moonbox").defineSandbox { onSession = function() require "late" end }'
    )
    write("late.lua", MARK)
    cli "trust"
    checks.refused(
      cli("run", "-c", "true"),
      125,
      "late.lua is not trusted",
      "moonbox trust " .. folder .. "/late.lua"
    )
    assert.is_false(hasRun())
    cli("trust", "late.lua")
    assert.equal(0, cli("run", "-c", "true").exitCode)
    assert.is_true(hasRun())
  end)

  it("is the only file that moonbox takes from the working directory", function()
    folder = harness.folder {
      ["moonbox.lua"] = MARK,
      ["moonbox/cli/verbs/x.lua"] = MARK,
      ["providers/x.lua"] = MARK,
    }
    cli "x"
    cli("run", "--provider", "x", "-c", "true")
    assert.equal(0, cli("run", "-c", "true").exitCode)
    assert.is_false(hasRun())
  end)
end)
