local harness = require "spec.support.harness"
local moonbox = require "moonbox"

local EXAMPLE = harness.root .. "/examples/ssh-provider"

local function busted(folder)
  local path = harness.program:match "^(.*)/" .. ":" .. os.getenv "PATH"
  return moonbox.process.run { argv = { "/usr/bin/busted" }, cwd = folder, env = { PATH = path } }
end

describe("a plugin's own spec, under plain busted,", function()
  it("passes for the example, which has under 80 lines", function()
    local result = busted(EXAMPLE)
    assert.equal(0, result.exitCode, result.stdout .. result.stderr)
    assert.is_true(tonumber(result.stdout:match "(%d+) successes / 0 failures / 0 errors") >= 55)
    assert.matches("the provider lacks terminals", result.stdout)
    assert.is_true(select(2, moonbox.fs.readFile(EXAMPLE .. "/ssh.lua"):gsub("\n", "")) < 80)
  end)

  it("fails for a broken factory, and scoped sandboxes of insulated files are destroyed", function()
    local folder = harness.folder {
      [".busted"] = moonbox.fs.readFile(EXAMPLE .. "/.busted"),
      ["a_spec.lua"] = [[
        require("moonbox").describeProviderContract("broken", function()
          return { capabilities = {}, get = function() error "no machine" end, destroy = function() end }
        end)]],
      ["b_spec.lua"] = [[
        local moonbox = require "moonbox"
        moonbox.registerProvider("inline", function()
          return {
            capabilities = {},
            get = function() return { exec = print, readFile = print, writeFile = print } end,
            destroy = function() print "destroyed at exit" end,
          }
        end)
        it("leaves one", function()
          moonbox.defineSandbox({ backend = moonbox.backend("inline", { networkPolicy = "allow-all" }) }):createScoped()
        end)]],
    }
    local result = busted(folder)
    assert.equal(1, result.exitCode)
    assert.matches("no machine", result.stdout)
    assert.matches("destroyed at exit", result.stdout)
  end)
end)
