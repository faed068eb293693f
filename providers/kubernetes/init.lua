---The `kubernetes` provider: a pod for each sandbox, through the API server.
local container = require "moonbox.container"
local schema = require "moonbox.schema"

---@class moonbox.kubernetes.Options: moonbox.Options
---@field kubeconfig? string
---@field context? string
---@field namespace? string
---@field moonboxImage? string
---@field imagePullPolicy? string
---@field imagePullSecrets? string[]
---@field resources? { requests?: table, limits?: table }
---@field runtimeClassName? string
---@field nodeSelector? table<string, string>
---@field podTemplate? { metadata?: table, spec?: table }
---@field storage? { className?: string, size?: string, accessMode?: string }
---@field gateway? boolean

local quantities = schema.map "string|number"

local rules = {
  kubeconfig = schema.text,
  context = schema.text,
  namespace = schema.text,
  moonboxImage = schema.text,
  imagePullPolicy = schema.oneOf { "Always", "IfNotPresent", "Never" },
  imagePullSecrets = schema.list(schema.text),
  resources = { requests = quantities, limits = quantities },
  runtimeClassName = schema.text,
  nodeSelector = schema.map "string",
  podTemplate = {
    metadata = { labels = schema.map "string", annotations = schema.map "string" },
    spec = "table",
  },
  storage = {
    className = "string",
    size = schema.text,
    accessMode = schema.oneOf { "ReadWriteOnce", "ReadWriteOncePod", "ReadWriteMany" },
  },
  gateway = "boolean",
  -- Of the limits, `pids` is missing: only a kubelet has that setting.
  memory = require("moonbox.options").rules.memory,
  cpus = require("moonbox.options").rules.cpus,
}

---A stream to the gateway of the pod that was last reached. Nil where that has none.
---@param spec moonbox.SandboxSpec
---@return moonbox.core.Stream?
local function reachGateway(spec)
  local folder = spec.directory .. "/gateway"
  local note = assert(container.note(spec.directory))
  if not note.target.hasGateway then
    return nil
  end
  if (container.note(folder) or note).life ~= note.life then
    container.release(folder)
  end
  local layout, tables = require "moonbox.providers.kubernetes.layout", require "moonbox.tables"
  require("moonbox.core.fs").makeDir(folder, require("moonbox.state").PRIVATE_FOLDER)
  return (
    container.connect(tables.copy(spec, { directory = folder }), {
      module = note.module,
      socket = layout.GATEWAY .. "/" .. layout.GATEWAY_SOCKET,
      inProcess = spec.isResident,
      wake = function()
        return tables.copy(note.target, { container = layout.HELPER }), note.life
      end,
    })
  )
end

---@param id string
---@param spec moonbox.SandboxSpec
---@param sandboxes fun(): moonbox.kubernetes.Sandboxes
---@return moonbox.Instance
local function instance(id, spec, sandboxes)
  local function raw()
    local target = (container.note(spec.directory) or {}).target or {}
    return { namespace = sandboxes().cluster.namespace, pod = target.pod }
  end
  return {
    user = spec.options.user or (spec.record.options or {}).user,
    connect = function()
      local socket = require("moonbox.core.socket").connect(spec.directory, container.CALLERS_SOCKET)
      if socket then
        return socket
      end
      return sandboxes():connect(id, spec)
    end,
    reachOutpost = function()
      return reachGateway(spec)
    end,
    plumbing = "moonbox.container.network",
    release = spec.isResident and function()
      require("moonbox.container.tunnels").drop(spec.directory)
      require("moonbox.container.tunnels").drop(spec.directory .. "/gateway")
    end or nil,
    stop = function()
      sandboxes():stop(id)
    end,
    raw = raw,
    describe = raw,
  }
end

---A tether that leads to another cluster is let go.
---@param context moonbox.ProviderContext
---@param id string
---@return boolean
local function isTethered(context, id)
  local folder = context.directory .. "/" .. id
  local note = container.isTethered(folder) and container.note(folder)
  if not note then
    return false
  end
  local kubeconfig = require "moonbox.providers.kubernetes.kubeconfig"
  local access = kubeconfig.load(kubeconfig.whereabouts(context.options --[[@as table]], context.resolvePath))
  local isSame = access.cluster.server == note.target.server
    and access.namespace == note.target.whereabouts.namespace
  if not isSame then
    container.release(folder)
  end
  return isSame
end

require("moonbox.registry").register("kubernetes", function(context)
  local options = context.options --[[@as moonbox.kubernetes.Options]]
  local made
  local function sandboxes()
    made = made or require("moonbox.providers.kubernetes.sandboxes").new(context)
    return made
  end
  ---@param name string
  ---@return function
  local function method(name)
    return function(...)
      return sandboxes()[name](made, ...)
    end
  end

  return {
    capabilities = {
      edgeEgressEnforcement = options.gateway ~= false,
      streamingExec = true,
      backgroundProcesses = true,
      terminals = true,
      journaledExec = true,
      previewUrls = true,
      rawProviderHandle = true,
      isolation = true,
      users = true,
      images = true,
      persistentVolumes = true,
      pause = true,
      expiration = true,
      workspaceUpload = true,
      hostCommands = true,
    },
    options = rules,
    fixedOptions = { "context", "namespace" },
    records = {
      load = method "load",
      save = method "save",
      leased = method "leased",
      sweep = method "sweep",
      isLive = function(id)
        return isTethered(context, id)
      end,
    },
    -- The core has read its record, so it exists.
    find = function(id, spec)
      return instance(id, spec, sandboxes)
    end,
    get = function(id, spec)
      if not spec.throwaway then
        sandboxes():makeClaim(id)
      end
      return instance(id, spec, sandboxes)
    end,
    destroy = method "destroy",
    list = method "list",
    state = method "state",
    idleSince = function(id)
      return not isTethered(context, id) and sandboxes():idleSince(id) or nil
    end,
    waitUntilStopped = method "waitUntilStopped",
    doctor = method "examine",
  }
end)
