---The `cloudflare` provider: containers behind a bridge Worker that the user has deployed.
local hosted = require "moonbox.hosted"
local moonbox = require "moonbox"

moonbox.registerProvider("cloudflare", function(context)
  local options = context.options --[[@as table]]
  options.instanceType = options.instanceType or hosted.variable(context, "MOONBOX_INSTANCE_TYPE")
  local bridge = hosted.once(function()
    return require("moonbox.providers.cloudflare.bridge").new(context)
  end)
  return require("moonbox.hosted.tracked").provider(context, bridge, {
    capabilities = {
      backgroundProcesses = true,
      durableFiles = false,
      edgeEgressEnforcement = false,
      isolation = true,
      previewUrls = options.publicPorts == true,
      rawProviderHandle = true,
      streamingExec = true,
    },
    options = { instanceType = "string", publicPorts = "boolean" },
    fixedOptions = { "instanceType" },
    doctor = function()
      require("moonbox.providers.cloudflare.instance_types").memoryOf(options.instanceType)
      local url = bridge().client:address()
      return ("has not tried the bridge at %s; it enforces no egress, and its disk does not last"):format(url)
    end,
  })
end)
