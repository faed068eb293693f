---The `native` provider: Linux namespaces and seccomp, with no root and no daemon.
local guest = require "moonbox.host.guest"

---@param failure any
---@return any
local function explain(failure)
  return require("moonbox.host.obstacles").explain(failure)
end

---@param folder string
---@param spec? moonbox.SandboxSpec
local function prepare(folder, spec)
  local ok, failure = pcall(require("moonbox.providers.native.plan").prepare, folder, spec)
  if not ok then
    local lacksIds = tostring(failure):find "^cannot set the attributes"
    error(lacksIds and explain(failure) or failure, 0)
  end
end

---@param folder string
local function releaseLimits(folder)
  if require("moonbox.core.fs").stat(folder .. "/limits.json") then
    require("moonbox.providers.native.limits").release(folder)
  end
end

---@param spec moonbox.SandboxSpec
---@return moonbox.Instance
local function instance(spec)
  ---@param plan table
  ---@return moonbox.core.Child, moonbox.core.Stream?
  local function carryOut(plan)
    local ok, result, gate = pcall(require("moonbox.core.native").launch, plan)
    return ok and result or error(explain(result)), gate
  end

  ---@type moonbox.Launcher
  local function launch(argv, streams)
    local plan = require("moonbox.providers.native.plan").make(spec, argv, streams)
    if spec.options.memory or spec.options.cpus or spec.options.pids then
      return require("moonbox.providers.native.limits").launch(plan, spec, carryOut)
    elseif not spec.throwaway then
      releaseLimits(spec.directory)
    end
    return (carryOut(plan))
  end

  return {
    user = (spec.options.image or "host") == "host" and "user"
      or require("moonbox.providers.native.image").userName(spec.directory),
    connect = function()
      local socket, start = guest.connect(spec, launch)
      if spec.throwaway and spec.networkPolicy ~= "deny-all" then
        require("moonbox.providers.native.network").warmUp()
      end
      if start then
        local reported = start.explain --[[@as fun(): moonbox.Error]]
        function start.explain()
          return explain(reported())
        end
      end
      return socket, start
    end,
    stop = function()
      guest.stop(spec.directory, function()
        releaseLimits(spec.directory)
      end)
    end,
    describe = function()
      return { limits = require("moonbox.providers.native.limits").describe(spec) }
    end,
    plumbing = "moonbox.providers.native.network",
    raw = function()
      return { directory = spec.directory }
    end,
  }
end

require("moonbox.registry").register("native", function(context)
  return guest.provider(context, {
    capabilities = {
      edgeEgressEnforcement = true,
      previewUrls = true,
      isolation = true,
      users = true,
      resourceLimits = true,
      images = true,
      mounts = true,
      persistentVolumes = true,
    },
    ownFiles = {
      names = { "workspace", "home", "root", "tmp", "overlays" },
      places = function(spec)
        return require("moonbox.providers.native.plan").places(spec)
      end,
      afterStop = releaseLimits,
    },
    imageId = function(definition)
      return definition.options.image
        and require("moonbox.providers.native.image").idFor {
          options = definition.options,
          resolvePath = function(path)
            return definition:resolvePath(path)
          end,
        }
    end,
    doctor = function()
      return require("moonbox.providers.native.limits").examine()
    end,
    destroy = function(id)
      local folder = context.directory .. "/" .. id
      guest.destroy(folder)
      releaseLimits(folder)
      if require("moonbox.core.fs").stat(folder .. "/overlays") then
        require("moonbox.providers.native.overlays").clear(folder)
      end
    end,
  }, prepare, instance)
end)
