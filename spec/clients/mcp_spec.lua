local harness = require "spec.support.harness"
local node = require "spec.support.node"

describe("the official MCP client", function()
  it("uses every tool, with progress, cancellation and calls side by side", function()
    local project = node.project(
      { ["@modelcontextprotocol/sdk"] = "1.32.3", zod = "4.6.7" },
      { ["client.mjs"] = "spec/clients/mcp_client.mjs" }
    )
    assert.equal("done\n", project:run { "client.mjs" })
    assert.equal("[]\n", harness.ok { "ls", "--json" })
  end)
end)
