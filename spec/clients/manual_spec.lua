-- The blocks of the manual that need a server and E2B's SDK.
local checks = require "spec.support.checks"
local manual = require "spec.support.manual.blocks"
local node = require "spec.support.node"
local serve = require "spec.support.serve"

describe("docs/serve.md", function()
  it("has a program and commands that work", function()
    local server <close> = serve.start { "--ready", "0" }
    local env = { E2B_API_URL = server.url, E2B_SANDBOX_URL = server.url, E2B_API_KEY = server.key }
    local program = { "--input-type=module", "--eval", manual.blockWith("docs/serve.md", 'from "e2b"') }
    assert.equal("42\n\n", node.project({ e2b = "2.62.1" }):run(program, { env = env }))
    checks.contains(
      checks.shell(manual.blockWith("docs/serve.md", "curl"), { env = env }).stdout,
      '"matchCount":0'
    )
  end)
end)
