local conformance = require "spec.support.conformance"
local harness = require "spec.support.harness"

-- `fault` is Lua that changes `provider` or each `instance` of a plugin that keeps the contract.
local function brokenBy(fault)
  local source = [[
    local moonbox = require "moonbox"
    local factory = dofile(%q)(true)
    moonbox.registerProvider("broken", function(ctx)
      local provider = factory(ctx)
      local get = provider.get
      local function apply(instance)
        local exec, readFile, writeFile = instance.exec, instance.readFile, instance.writeFile
        local function after(change)
          function instance.exec(command, options)
            options.onOutput = nil
            local result = exec(command, options)
            change(result)
            return result
          end
        end
        local function before(change)
          function instance.exec(command, options)
            change(options)
            return exec(command, options)
          end
        end
        %s
        return instance
      end
      apply {}
      function provider.get(id) return apply(get(id)) end
      return provider
    end)
    return moonbox.defineSandbox { backend = "broken" }]]
  return harness.folder { ["sandbox.lua"] = source:format(conformance.plugins .. "/bare.lua", fault) }
    .. "/sandbox.lua"
end

local faults = {
  { "swallows exit codes", "after(function(r) r.exitCode = 0 end)", "a command gives its" },
  {
    "merges stderr into stdout",
    "after(function(r) r.stdout, r.stderr = r.stdout .. r.stderr, '' end)",
    "stderr apart",
  },
  { "trims output", [[after(function(r) r.stdout = r.stdout:gsub("%s+$", "") end)]], "line ends" },
  { "changes line ends", [[after(function(r) r.stdout = r.stdout:gsub("\r\n", "\n") end)]], "line ends" },
  { "ignores cwd", "before(function(o) o.cwd = '/' end)", "workingDirectory can be" },
  { "ignores env", "before(function(o) o.env = {} end)", "env extends" },
  { "ignores stdin", "before(function(o) o.stdin = nil end)", "every byte value" },
  { "only claims to stream", "after(function() end)", "before the command ends" },
  {
    "reads files as text",
    [[function instance.readFile(p) return (readFile(p):gsub("\0", "")) end]],
    "any bytes",
  },
  { "cuts files short", "function instance.writeFile(p, b) writeFile(p, b:sub(1, 65536)) end", "any bytes" },
  { "loses writes", "function instance.writeFile() end", "files are shared" },
  { "creates in find", "function provider.find(id) return get(id) end", "unknown id" },
  {
    "destroys nothing",
    "function provider.destroy() end; instance.workingDirectory = ctx.env.SHARED",
    "frees its id",
  },
  { "gives all sandboxes one folder", "instance.workingDirectory = ctx.env.SHARED", "their own files" },
  {
    "cannot repeat destroy",
    "function provider.destroy(id) assert(moonbox.fs.stat(ctx.directory .. '/' .. id)) end",
    "never existed",
  },
  { "stops nothing", "function instance.stop() end", "stop ends a running" },
  {
    "only claims to enforce a policy",
    "provider.capabilities.edgeEgressEnforcement = true",
    "under deny-all",
  },
  { "only claims isolation", "provider.capabilities.isolation = true", "no link leads" },
  { "only claims terminals", "provider.capabilities.terminals = true", "a terminal resizes" },
}

describe("the suite", function()
  for _, fault in ipairs(faults) do
    it("fails a provider that " .. fault[1], function()
      local code = fault[2]:gsub("ctx%.env%.SHARED", ("%q"):format(harness.folder()))
      local report, result =
        conformance.run { "broken", "-f", brokenBy(code), "--filter", fault[3], "--timeout", "3s" }
      assert.same({ 1, 0, 1 }, { report.failed, report.passed, result.exitCode })
    end)
  end

  it("passes the same provider without a fault, and ends with the counts", function()
    local output =
      harness.ok({ "conformance", "broken", "-f", brokenBy "", "--filter", "FILES:" }, conformance.isolated())
    assert.matches("^ok   files: ", output)
    assert.matches("\nskip [^\n]*\n +the provider lacks isolation\n", output)
    assert.matches("\n%d%d passed, 0 failed, 1 skipped\n$", output)
  end)

  it("refuses a filter that matches nothing, and an unknown provider", function()
    assert.equal(2, harness.cli({ "conformance", "local", "--filter", "no such case" }).exitCode)
    assert.matches('did you mean "local"', harness.cli({ "conformance", "lokal" }).stderr)
  end)

  for _, signal in ipairs { "INT", "KILL" } do
    it("leaves no sandbox after SIG" .. signal, function()
      local options = conformance.isolated()
      local running <close> = harness.start({ "conformance", "spawning", "--filter", "commands:" }, options)
      assert.matches("^ok", running:read())
      local function sandboxes()
        return #require("moonbox").fs.listDir(options.env.MOONBOX_HOME .. "/sandboxes/spawning")
      end
      assert.is_true(sandboxes() > 0)
      running:kill(signal)
      assert.are_not.equal(0, running:wait().exitCode)
      harness.eventually(function()
        return sandboxes() == 0
      end, "the sandboxes to go")
    end)
  end
end)
