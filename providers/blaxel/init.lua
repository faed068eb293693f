---The `blaxel` provider: sandboxes of the hosted service Blaxel.
local hosted = require "moonbox.api.hosted"
local moonbox = require "moonbox"
local schema = require "moonbox.schema"

local PREPARE = "mkdir -p /workspace 2>&1 && echo ready"

---@param context moonbox.ProviderContext
---@param control fun(): moonbox.blaxel.Control
---@return moonbox.hosted.Service
local function service(context, control)
  local options = context.options --[[@as table]]
  ---@param remote moonbox.blaxel.Remote
  local function inside(remote)
    local url = hosted.variable(context, ("BL_SANDBOX_%s_URL"):format(remote.id:upper():gsub("%-", "_")))
      or remote.record.metadata.url
      or error(moonbox.errors.new("unavailable", ("Blaxel gives no address for %s"):format(remote.id)))
    return require("moonbox.providers.blaxel.inside").instance(url, control().login, options.startupTimeoutMs)
  end
  return {
    lookup = function(id)
      return control():lookup(id)
    end,
    list = function()
      return control():list()
    end,
    create = function(id, spec, labels)
      return control():create(id, spec, labels)
    end,
    remove = function(id, claim)
      control():remove(id, claim)
    end,
    prepare = function(_, remote)
      local _, probe = inside(remote --[[@as moonbox.blaxel.Remote]])
      local said = probe(PREPARE, math.maxinteger)
      if said ~= "ready\n" then
        moonbox.errors.raise("io_failed", "cannot make /workspace: " .. said:sub(1, 200))
      end
    end,
    instance = function(remote)
      ---@cast remote moonbox.blaxel.Remote
      local instance = inside(remote)
      function instance.setNetworkPolicy(policy)
        control():setNetwork(remote.id, policy)
      end
      function instance.exposePort(port)
        return control():preview(remote.id, port, options.publicPorts or false)
      end
      function instance.raw()
        return { record = remote.record, api = control().client }
      end
      return instance
    end,
  }
end

moonbox.registerProvider("blaxel", function(context)
  local known
  ---Credentials are looked for on first use.
  ---@return moonbox.blaxel.Control
  local function control()
    known = known or require("moonbox.providers.blaxel.control").new(context)
    return known
  end
  return hosted.provider(context, service(context, control), {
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
