local moonbox = require "moonbox"
local node = require "spec.support.node"

local function project(files)
  for _, path in ipairs {
    "sandbox.lua",
    "agent/lib/moonbox.mjs",
    "agent/sandbox/sandbox.ts",
    "agent/sandbox/workspace/NOTES.md",
  } do
    files[path] = "examples/eve/" .. path
  end
  return node.project({ eve = "1.9.0", ai = "7.0.172" }, files)
end

describe("the eve provider", function()
  it("carries eve's own tools, and keeps the contract of a provider", function()
    assert.equal(
      "done\n",
      project({ ["provider.mjs"] = "spec/clients/eve/provider.mjs" }):run { "provider.mjs" }
    )
  end)

  it("runs the sandbox of a whole agent", function()
    local agent = project {
      ["agent/agent.ts"] = "spec/clients/eve/agent.ts",
      ["evals/tools.eval.ts"] = "spec/clients/eve/tools.eval.ts",
    }
    moonbox.fs.writeFile(agent.folder .. "/agent/instructions.md", "Follow the script.\n")
    moonbox.fs.writeFile(
      agent.folder .. "/evals/evals.config.ts",
      'import { defineEvalConfig } from "eve/evals";\nexport default defineEvalConfig({});\n'
    )
    local report = agent:run(
      { "node_modules/.bin/eve", "eval" },
      { env = { EVE_TELEMETRY_DISABLED = "1", NO_COLOR = "1" }, offline = true }
    )
    assert.matches("1 passed", report)
  end)
end)
