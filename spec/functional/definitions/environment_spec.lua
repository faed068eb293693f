local checks = require "spec.support.checks"
local harness = require "spec.support.harness"
local moonbox = require "moonbox"

local function with(variables, ...)
  return harness.cli({ ... }, { env = variables })
end

describe("the variable", function()
  it("MOONBOX_HOME holds all state, is private, and may be relative or very long", function()
    for _, tail in ipairs { "state", "with space/é", (("x"):rep(200) .. "/"):rep(15) .. "state" } do
      local base = harness.folder()
      local options = { cwd = base, env = { MOONBOX_HOME = tail, MOONBOX_ALLOW_UNENFORCED_EGRESS = "1" } }
      for _, provider in ipairs { "native", "local" } do
        harness.ok({ "run", "-s", provider, "--provider", provider, "-c", "echo hi > f" }, options)
        harness.ok({ "stop", "-s", provider }, options)
        assert.equal("hi\n", harness.ok({ "run", "-s", provider, "--", "cat", "f" }, options))
        assert.equal("running", checks.list(options)[1].state)
        harness.ok({ "rm", "-s", provider }, options)
      end
      assert.equal(tonumber("700", 8), moonbox.fs.stat(base .. "/" .. tail).mode)
    end
  end)

  it("XDG_STATE_HOME, then HOME, stands in for MOONBOX_HOME", function()
    local base = harness.folder()
    for expected, variables in pairs {
      ["/xdg/moonbox"] = { MOONBOX_HOME = "", XDG_STATE_HOME = base .. "/xdg" },
      ["/.local/state/moonbox"] = { MOONBOX_HOME = "", XDG_STATE_HOME = "relative", HOME = base },
    } do
      checks.contains(with(variables, "run", "-s", "a", "-c", "true").exitCode, "0")
      checks.contains(with(variables, "inspect", "-s", "a").stdout, base .. expected)
      with(variables, "rm", "-s", "a")
    end
    checks.refused(with({ MOONBOX_HOME = "", HOME = "" }, "ls"), 1, "set MOONBOX_HOME or HOME")
  end)

  it("MOONBOX_SESSION is the default for -s", function()
    with({ MOONBOX_SESSION = "ambient" }, "run", "-c", "touch f")
    assert.equal("f\n", harness.ok { "run", "-s", "ambient", "--", "ls" })
    assert.equal("", with({ MOONBOX_SESSION = "ambient" }, "run", "-s", "chosen", "--", "ls").stdout)
  end)

  it("MOONBOX_PROVIDER applies where the definition is silent", function()
    local variables = { MOONBOX_PROVIDER = " Local ", MOONBOX_ALLOW_UNENFORCED_EGRESS = "1" }
    checks.contains(with(variables, "check", "-f", harness.definition "{}").stdout, "provider local")
    checks.contains(
      with(variables, "check", "-f", harness.definition '{ backend = "native" }').stdout,
      "provider native"
    )
  end)

  it("MOONBOX_ALLOW_UNENFORCED_EGRESS is consent only as 1", function()
    for value, status in pairs { ["1"] = 0, ["0"] = 125, [""] = 125, maybe = 125 } do
      local result =
        with({ MOONBOX_ALLOW_UNENFORCED_EGRESS = value }, "run", "--provider", "local", "-c", "true")
      checks.refused(result, status, status == 0 and "" or "MOONBOX_ALLOW_UNENFORCED_EGRESS")
    end
  end)

  it("MOONBOX_TIMEOUT_MS limits sb:run, and not the command line", function()
    local source = "print(moonbox.defineSandbox({}):createScoped():run('sleep 60').timedOut)"
    assert.equal("true\n", checks.script(source, { env = { MOONBOX_TIMEOUT_MS = "20" } }).stdout)
    assert.equal(0, with({ MOONBOX_TIMEOUT_MS = "1" }, "run", "--", "sleep", ".1").exitCode)
    checks.refused(with({ MOONBOX_TIMEOUT_MS = "5s" }, "check"), 1, "MOONBOX_TIMEOUT_MS", '"5s"')
  end)

  it("MOONBOX_ENV_PASSTHROUGH reaches commands, below the definition and -e", function()
    local file =
      harness.definition '{ backend = moonbox.backend("native", { envs = { B = "file", C = "file" } }) }'
    local variables = { MOONBOX_ENV_PASSTHROUGH = "A=x=y, B=host,C=host," }
    assert.equal(
      "x=y file flag\n",
      with(variables, "run", "-f", file, "-e", "C=flag", "-c", "echo $A $B $C").stdout
    )
    checks.refused(
      with({ MOONBOX_ENV_PASSTHROUGH = "A=1,B" }, "check"),
      1,
      "MOONBOX_ENV_PASSTHROUGH",
      "number 2"
    )
  end)

  it("MOONBOX_REGION and MOONBOX_EGRESS_ALLOWLIST reach a provider from MOONBOX_PLUGIN_PATH", function()
    local plugins = harness.folder {
      ["echo.lua"] = [[
        local moonbox = require "moonbox"
        moonbox.registerProvider("echo", function(ctx)
          return {
            capabilities = { edgeEgressEnforcement = true, regions = true },
            get = function(_, spec) error(ctx.options.region .. " " .. moonbox.json.encode(spec.networkPolicy)) end,
            destroy = function() end,
          }
        end)]],
    }
    local variables = { MOONBOX_REGION = "north", MOONBOX_EGRESS_ALLOWLIST = "a.test, b.test" }
    checks.refused(with(variables, "run", "--provider", "echo", "-c", "true"), 125, 'no provider "echo"')
    variables.MOONBOX_PLUGIN_PATH = "/absent:" .. plugins
    checks.refused(
      with(variables, "run", "--provider", "echo", "-c", "true"),
      125,
      "north",
      "a.test",
      "b.test"
    )
    local closed = harness.definition '{ backend = moonbox.backend("echo", { networkPolicy = "deny-all" }) }'
    checks.refused(with(variables, "run", "-f", closed, "-c", "true"), 125, 'north "deny-all"')
  end)

  it("MOONBOX_DEBUG shows where a failure was raised", function()
    checks.contains(with({ MOONBOX_DEBUG = "1" }, "ps", "-s", "absent").stderr, "stack traceback")
    checks.lacks(with({}, "ps", "-s", "absent").stderr, "stack traceback")
  end)
end)
