-- The vendors' own SDKs, run against a stand-in and nothing else.
local harness = require "spec.support.harness"
local node = require "spec.support.node"
local tables = require "moonbox.tables"

local sdks = {}

sdks.packages = {
  blaxel = { ["@blaxel/core"] = "0.3.21" },
  cloudflare = { ["@cloudflare/sandbox"] = "0.12.7" },
  computesdk = { ["@computesdk/e2b"] = "1.7.52", e2b = "2.62.1" },
  daytona = { ["@daytona/sdk"] = "0.227.3" },
  e2b = { e2b = "2.62.1" },
}

-- Without these, Blaxel's would open connections to its own hosts ahead of need.
local quiet = { BL_DISABLE_H2 = "1", BL_REGION = "", DO_NOT_TRACK = "1" }
quiet.DAYTONA_USE_DEPRECATED_POLLING = "true" -- in place of a WebSocket for events

-- A project that holds `script`, a file of the checkout. Also gives the arguments and variables for node.
function sdks.prepare(service, script)
  local files = { ["main.mjs"] = script, ["loopback.mjs"] = "spec/clients/hosted/loopback.mjs" }
  local env = tables.copy(tables.copy(quiet, service.env), { HOME = harness.folder() })
  return node.project(sdks.packages[service.provider], files), { "--import=./loopback.mjs", "main.mjs" }, env
end

-- Runs spec/clients/hosted/PROVIDER.mjs beside three sandboxes of moonbox's. That is to read the file
-- from-moonbox of the one named by SANDBOX_ID, and to write from-sdk.
function sdks.expectAgreement(service, options)
  local definition, sandboxes = service:define(options), {}
  local _ <close> = require("moonbox.tasks").defer(function()
    for _, sandbox in ipairs(sandboxes) do
      sandbox:destroy()
    end
  end)
  for index = 1, 3 do
    sandboxes[index] = definition:create()
  end
  sandboxes[1]:writeFile("from-moonbox", "hello")
  local project, arguments, env =
    sdks.prepare(service, ("spec/clients/hosted/%s.mjs"):format(service.provider))
  env.SANDBOX_ID = sandboxes[1].id
  local report = project:run(tables.joined({ "--test-reporter=tap" }, arguments), { env = env })
  assert(report:find "# pass [1-9]%d*\n# fail 0\n", report)
  assert(sandboxes[1]:readFile "from-sdk" == "hello back", "the SDK's file is not there")
  service:report()
end

return sdks
