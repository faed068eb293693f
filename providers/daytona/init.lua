---The `daytona` provider: sandboxes of the hosted service Daytona.
local hosted = require "moonbox.hosted"
local moonbox = require "moonbox"

moonbox.registerProvider("daytona", function(context)
  local control = hosted.once(function()
    return require("moonbox.providers.daytona.control").new(context)
  end)
  return hosted.provider(context, control, {
    capabilities = {
      backgroundProcesses = true,
      edgeEgressEnforcement = true,
      images = true,
      isolation = true,
      persistentVolumes = true,
      previewUrls = true,
      rawProviderHandle = true,
      regions = true,
      streamingExec = true,
    },
    options = require("moonbox.providers.daytona.settings").rules,
    fixedOptions = { "snapshot", "cpus", "memory", "disk", "region", "volumes", "ttl", "publicPorts" },
    checkPolicy = function(policy)
      require("moonbox.providers.daytona.network").encode(policy)
    end,
    doctor = function()
      return ("has a key for %s, and has not tried it"):format(control().client:address())
    end,
  })
end)
