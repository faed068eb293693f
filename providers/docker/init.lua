---The `docker` provider: a container for each sandbox, through the Engine API of Docker or Podman.
---While a tether is open, a call loads nothing that speaks to the engine.
local container = require "moonbox.container"
local layout = require "moonbox.providers.docker.layout"
local schema = require "moonbox.schema"

local DEFAULT_IMAGE = "debian:13-slim"

---@class moonbox.docker.Options: moonbox.Options
---@field host? string
---@field runtime? string
---@field network? string

---@param name string
---@return table
local function part(name)
  return (require("moonbox.providers.docker." .. name))
end

---@class moonbox.docker.Site
---@field endpoint fun(): moonbox.docker.Endpoint
---@field engine fun(): moonbox.docker.Engine
---@field folderOf fun(id: string): string
---@field isTethered fun(id: string): boolean

---@param context moonbox.ProviderContext
---@return moonbox.docker.Site
local function siteOf(context)
  local site, endpoint, engine = {}, nil, nil
  function site.endpoint()
    endpoint = endpoint or part("endpoint").find((context.options --[[@as moonbox.docker.Options]]).host)
    return endpoint
  end
  function site.engine()
    engine = engine or part("engine").new(site.endpoint())
    return engine
  end
  function site.folderOf(id)
    return context.directory .. "/" .. id
  end
  function site.isTethered(id)
    local note = container.isTethered(site.folderOf(id)) and container.note(site.folderOf(id))
    if note and note.target.endpoint.host ~= site.endpoint().host then
      container.release(site.folderOf(id)) -- it leads to the sandbox of that name on another engine
      return false
    end
    return not not note
  end
  return site
end

---@param site moonbox.docker.Site
---@param id string
---@param spec moonbox.SandboxSpec
---@param imageUser string
---@param isFresh? boolean Its container has just been made.
---@return moonbox.Instance
local function instance(site, id, spec, imageUser, isFresh)
  ---@type moonbox.ContainerWay
  local way = {
    module = "moonbox.providers.docker.exec",
    isBare = true,
    diverts = not (spec.options --[[@as moonbox.docker.Options]]).network,
    jobs = layout.JOBS,
    wake = function()
      local containerId, life, started = part("containers").wake(site.engine(), id, spec, isFresh)
      isFresh = false
      return { endpoint = site.endpoint(), container = containerId, user = imageUser }, life, started
    end,
    explain = function()
      return part("containers").explain(site.engine(), id)
    end,
  }
  local made = {
    user = imageUser,
    plumbing = "moonbox.container.network",
    connect = function()
      return container.connect(spec, way)
    end,
    raw = function()
      return { host = site.endpoint().host, container = id, api = site.engine() }
    end,
  }
  for module, names in pairs {
    containers = { "stop", "pause", "resume", "describe" },
    snapshots = { "snapshot", "becomeTemplate", "restore", "diff" },
  } do
    for _, name in ipairs(names) do
      made[name] = function(...)
        return part(module)[name](site.engine(), id, spec, ...)
      end
    end
  end
  return made
end

---@param site moonbox.docker.Site
---@param module string
---@param name string
---@return function
local function onEngine(site, module, name)
  return function(...)
    return part(module)[name](site.engine(), ...)
  end
end

require("moonbox.registry").register("docker", function(context)
  local options = context.options --[[@as moonbox.docker.Options]]
  local site = siteOf(context)
  options.image = options.image or require("moonbox.paths").variable "MOONBOX_DOCKER_IMAGE" or DEFAULT_IMAGE
  local capabilities = { edgeEgressEnforcement = not options.network }
  -- stylua: ignore
  for _, name in ipairs {
    "streamingExec", "backgroundProcesses", "terminals", "journaledExec", "rawProviderHandle", "expiration",
    "pause", "snapshots", "templates", "previewUrls", "isolation", "users", "resourceLimits", "images",
    "mounts", "persistentVolumes", "hostCommands",
  } do
    capabilities[name] = true
  end
  return {
    capabilities = capabilities,
    options = { host = schema.text, runtime = schema.text, network = schema.text },
    fixedOptions = { "host", "runtime", "network" },
    startsFromSnapshot = true,
    records = {
      isLive = site.isTethered,
      load = function(id)
        return part("records").load(site.engine(), id, site.folderOf(id))
      end,
      save = function(id, record, version)
        return part("records").save(site.engine(), id, site.folderOf(id), record, version)
      end,
    },
    get = function(id, spec)
      return instance(site, id, spec, part("containers").create(site.engine(), id, spec).user, true)
    end,
    find = function(id, spec)
      local note = site.isTethered(id) and container.note(spec.directory)
      local facts = note and note.target or part("containers").factsOf(site.engine(), id)
      return facts and instance(site, id, spec, facts.user)
    end,
    destroy = function(id)
      part("containers").destroy(site.engine(), id, site.folderOf(id))
    end,
    idleSince = function(id)
      return not site.isTethered(id) and part("census").idleSince(site.engine(), id) or nil
    end,
    list = onEngine(site, "census", "list"),
    state = onEngine(site, "census", "state"),
    waitUntilStopped = onEngine(site, "census", "waitUntilStopped"),
    deleteSnapshot = onEngine(site, "snapshots", "delete"),
    doctor = onEngine(site, "guest", "examine"),
    imageId = function()
      return part("images").obtain(site.engine(), options.image).Id
    end,
  }
end)
