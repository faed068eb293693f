-- busted loads this first. It removes every sandbox that a spec file leaves.
local busted = require "busted"
local harness = require "spec.support.harness"
local moonbox = require "moonbox"

busted.subscribe({ "suite", "end" }, function()
  for _, sandbox in ipairs(moonbox.json.decode(harness.ok { "ls", "--json" })) do
    harness.cli { "rm", "--force", "--id", sandbox.id }
  end
  return nil, true
end)
