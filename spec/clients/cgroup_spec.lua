local harness = require "spec.support.harness"
local moonbox = require "moonbox"

describe("cgroup v2, in a virtual machine with Debian's kernel", function()
  local console

  setup(function()
    local boot = harness.root .. "/spec/support/vm/boot"
    local result =
      moonbox.process.run { argv = { boot, harness.program, harness.folder() }, timeoutMs = 840000 }
    console = result.stdout .. result.stderr
  end)

  it("keeps the provider contract on that older kernel", function()
    assert.is_truthy(console:find("PASS contract", 1, true), console)
  end)

  for _, pass in ipairs { "root", "delegated", "systemd-root", "systemd-user" } do
    it("enforces every limit: " .. pass, function()
      assert.is_truthy(console:find("PASS " .. pass, 1, true), console)
    end)
  end
end)
