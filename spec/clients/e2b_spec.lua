local harness = require "spec.support.harness"
local node = require "spec.support.node"
local serve = require "spec.support.serve"

describe("E2B's SDK against moonbox serve", function()
  local suites = { "lifecycle", "commands", "files", "snapshots", "network" }
  local server, upstream, project

  lazy_setup(function()
    local files = { ["support.mjs"] = "spec/clients/e2b/support.mjs" }
    for _, suite in ipairs(suites) do
      files[suite .. ".mjs"] = ("spec/clients/e2b/%s.mjs"):format(suite)
    end
    project = node.project({ e2b = "2.62.1" }, files)
    local seeded = harness.definition '{ onSession = function(ctx) ctx.use():run "echo planted >seed" end }'
    upstream = serve.start { "--ready", "0" }
    local online = harness.definition(upstream:asUpstream())
    server = serve.start { "--template", "seeded=" .. seeded, "--template", "online=" .. online }
  end)

  lazy_teardown(function()
    server:stop()
    upstream:stop()
  end)

  for _, suite in ipairs(suites) do
    it("passes for " .. suite, function()
      local env = {
        E2B_API_URL = server.url,
        E2B_SANDBOX_URL = server.url,
        E2B_API_KEY = server.key,
        E2B_DOMAIN = "localhost",
        UPSTREAM_PORT = upstream.port,
      }
      local report = project:run({ "--test-reporter=tap", suite .. ".mjs" }, { env = env })
      assert.matches("# pass [1-9]%d*\n# fail 0\n", report)
      assert.equal("", server.log)
    end)
  end
end)
