---The `blaxel` provider: sandboxes of the hosted service Blaxel.
local hosted = require "moonbox.hosted"
local moonbox = require "moonbox"
local schema = require "moonbox.schema"

moonbox.registerProvider("blaxel", function(context)
  local control = hosted.once(function()
    return require("moonbox.providers.blaxel.control").new(context)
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
      expiration = true,
    },
    options = {
      memory = schema.positive,
      lifecycle = require("moonbox.providers.blaxel.record").lifecycleRule,
      extraArgs = schema.map "string",
      publicPorts = "boolean",
    },
    fixedOptions = { "memory", "region", "ports", "volumes", "ttl", "lifecycle", "extraArgs" },
    checkPolicy = function(policy)
      require("moonbox.providers.blaxel.network").plan(policy)
    end,
    doctor = function()
      local login = control().login
      return ("has credentials for the workspace %s, and has not tried them"):format(login.workspace)
    end,
  })
end)
