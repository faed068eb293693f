---The `virtual` provider: a shell and its utilities inside one confined program, with no network.
local errors = require "moonbox.errors"
local guest = require "moonbox.host.guest"
local leftovers = require "moonbox.host.leftovers"
local plan = require "moonbox.providers.virtual.plan"
local schema = require "moonbox.schema"

---@param spec moonbox.SandboxSpec
---@return moonbox.Instance
local function instance(spec)
  local folder = spec.directory
  ---@type moonbox.Launcher
  local function launch(argv, streams)
    return require("moonbox.core.child").spawn {
      argv = plan.arguments(spec, argv),
      env = plan.ENVIRONMENT,
      cwd = "/",
      streams = streams,
    }
  end
  return {
    soleUser = "user",
    mostOutputBytes = plan.limit(spec.options, "outputSize") << 20,
    whyNotMountable = "the provider virtual runs only scripts and what `ls /usr/bin` lists; use `native`, or `commands`",
    connect = function()
      return guest.connect(spec, launch, leftovers.kill)
    end,
    stop = function()
      guest.stop(folder, function()
        leftovers.kill(folder)
      end)
    end,
    setNetworkPolicy = function() end, -- checkPolicy has let only "deny-all" through
    describe = function()
      return { limits = plan.describeLimits(spec.options) }
    end,
    raw = function()
      return { directory = folder }
    end,
  }
end

---@param policy moonbox.NetworkPolicy
local function checkPolicy(policy)
  if not require("moonbox.network.policy").allowsNothing(policy) then
    errors.raise(
      "capability_unsupported",
      'the provider virtual has no network, so its networkPolicy can only be "deny-all"',
      "use another provider, or give the sandbox `commands` that make the requests on the host"
    )
  end
end

require("moonbox.registry").register("virtual", function(context)
  return guest.provider(context, {
    capabilities = {
      edgeEgressEnforcement = true,
      isolation = true,
      mounts = true,
      persistentVolumes = true,
      luaFilesystems = true,
    },
    options = {
      memory = schema.positive,
      pids = schema.integer(1, 65536),
      fileSize = schema.positive,
      outputSize = schema.positive,
    },
    ownFiles = { names = plan.OWN_NAMES, places = plan.places, afterStop = leftovers.kill },
    checkPolicy = checkPolicy,
    destroy = function(id)
      local folder = context.directory .. "/" .. id
      guest.destroy(folder, function()
        leftovers.kill(folder)
      end)
    end,
    doctor = function()
      local probe = { argv = { require("moonbox.paths").installed "moonbox-virtual", "--", "walls" } }
      return (require("moonbox.host.process").run(probe).stderr:gsub("\n", ""))
    end,
  }, plan.prepare, instance)
end)
