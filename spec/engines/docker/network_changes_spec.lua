local checks = require "spec.support.checks"
local harness = require "spec.support.harness"

require("spec.support.docker").networkCases("changes", _ENV)

describe("a policy that another machine sets", function()
  it("holds at once, and this machine's next call does not bring the old one back", function()
    local world = require("spec.support.network.world").start()
    local _ <close> = require("moonbox.tasks").defer(function()
      world:stop()
    end)
    local here = world:box '{ allow = { "a.test" } }'
    local there = setmetatable({ env = { MOONBOX_HOME = harness.folder() } }, { __index = here })
    local running = here:start "curl -so /dev/null a.test; echo $?; read; curl -so /dev/null a.test; echo $?"
    assert.equal("0\n", checks.readUntil(running, "\n"))
    there:ok("net", "set", "deny-all")
    running:write "\n"
    assert.equal("6\n", checks.readAll(running))
    assert.equal("000", here:statuses "a.test")
    there:ok("net", "set", "b.test")
    assert.equal("000 200", here:statuses("a.test", "b.test"))
  end)
end)
