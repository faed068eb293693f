local harness = require "spec.support.harness"
local hosted = require "spec.support.hosted.stand_in"
local moonbox = require "moonbox"
local sdks = require "spec.support.hosted.sdks"
local tables = require "moonbox.tables"
local vendors = require "spec.support.hosted.vendors"

describe("Cloudflare's own bridge, in front of the stand-in,", function()
  it("passes the contract through the provider cloudflare", function()
    local service <close> = vendors.cloudflare()
    local project, arguments, env = sdks.prepare(service, "spec/clients/hosted/cloudflare.mjs")
    local bridge = moonbox.process.spawn {
      argv = tables.joined({ project.node }, arguments),
      cwd = project.folder,
      env = env,
    }
    local _ <close> = require("moonbox.tasks").defer(function()
      bridge:close()
      bridge:wait()
    end)
    local port = (bridge:read() or error(bridge.stderr:read())):match "%d+"
    service.env.CLOUDFLARE_SANDBOX_WORKER_URL = "http://127.0.0.1:" .. port
    service:expectContract(
      "journaledExec users stop terminals snapshots templates pause hostCommands edgeEgressEnforcement",
      hosted.without(
        { "long output keeps" },
        { "-f", harness.definition '{ backend = moonbox.backend("cloudflare", { publicPorts = true }) }' }
      )
    )
  end)
end)
