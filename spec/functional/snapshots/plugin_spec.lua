local Suite = require "moonbox.contract.suite"
local harness = require "spec.support.harness"
local trees = require "spec.support.trees"

dofile(harness.root .. "/spec/support/plugins/copying.lua")

describe("a plugin with snapshots of its own", function()
  for _, case in ipairs(require "moonbox.contract.cases.snapshots") do
    it("keeps the contract: " .. case.name, function()
      local suite = Suite.new(require("moonbox.definition").bare "copying")
      local outcome = suite:run(case)
      suite:close()
      assert.equal(case.name:find "^diff" and "skipped" or "passed", outcome.status, outcome.reason)
      assert.same({}, trees.names(trees.stored("copying", ".vault")))
    end)
  end
end)
