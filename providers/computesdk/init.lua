---The `computesdk` provider: any service that has a package of the JavaScript library ComputeSDK.
local hosted = require "moonbox.hosted"
local moonbox = require "moonbox"
local schema = require "moonbox.schema"

moonbox.registerProvider("computesdk", function(context)
  local options = context.options --[[@as table]]
  options.service = options.service or hosted.variable(context, "MOONBOX_COMPUTESDK_PROVIDER")
  local library = hosted.once(function()
    return require("moonbox.providers.computesdk.library").new(context)
  end)
  return require("moonbox.hosted.tracked").provider(context, library, {
    capabilities = {
      backgroundProcesses = true,
      durableFiles = false,
      edgeEgressEnforcement = false,
      images = true,
      previewUrls = options.publicPorts == true,
      rawProviderHandle = true,
      streamingExec = true,
    },
    options = {
      service = schema.text,
      packages = schema.text,
      createOptions = "table",
      ttl = require("moonbox.duration").rule,
      publicPorts = "boolean",
    },
    fixedOptions = { "service", "createOptions", "ports", "ttl" },
    doctor = function()
      local choice = library():choice()
      require("moonbox.providers.computesdk.runner").of(choice, context.env):socket()
      return ("has loaded @computesdk/%s, and has not tried it; it enforces no egress"):format(choice.service)
    end,
  })
end)
