---A sandbox's pod and claims, as plain data.
local errors = require "moonbox.errors"
local layout = require "moonbox.providers.kubernetes.layout"
local names = require "moonbox.providers.kubernetes.names"
local tables = require "moonbox.tables"

local manifest = {}

local DEFAULT_SIZE = "10Gi"
local GRACE_SECONDS = 3

---What root needs to install packages and change users.
-- stylua: ignore
local SANDBOX_CAPABILITIES = {
  "AUDIT_WRITE", "CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "NET_BIND_SERVICE", "SETFCAP", "SETGID", "SETUID",
  "SYS_CHROOT",
}
local GATEWAY_CAPABILITIES = { "NET_ADMIN", "NET_BIND_SERVICE", "NET_RAW" }

---What shapes a pod. It is stored, for callers that have the sandbox's id and not its definition.
---@class moonbox.kubernetes.Shape: moonbox.kubernetes.Options
---@field guestArguments string[]

---@param list table
---@param key string
---@param value any
---@return integer
local function placeIn(list, key, value)
  for index, item in ipairs(list) do
    if value ~= nil and item[key] == value then
      return index
    end
  end
  return #list + 1
end

---As a strategic merge patch does: tables merge, the items of a list merge by their mountPath or their
---name, and any other list is replaced.
---@param base any
---@param changes any
---@return any
local function merge(base, changes)
  if type(base) ~= "table" or type(changes) ~= "table" then
    return changes
  elseif base[1] and type(base[1]) ~= "table" then
    return changes[1] and changes or nil
  end
  local result = tables.copy(base)
  for key, value in pairs(base[1] and {} or changes) do
    result[key] = merge(base[key], value)
  end
  for _, item in ipairs(base[1] and changes or {}) do
    local key = item.mountPath and "mountPath" or "name"
    local place = placeIn(result, key, item[key])
    result[place] = merge(result[place], item)
  end
  return result
end

---@param capabilities? string[]
---@param user? integer
---@return table
local function securityContext(capabilities, user)
  return {
    allowPrivilegeEscalation = false,
    capabilities = { drop = { "ALL" }, add = capabilities },
    runAsUser = user,
  }
end

---@param shape moonbox.kubernetes.Shape
---@param withGateway boolean
---@return table
local function helperContainer(shape, withGateway)
  local helper = {
    name = layout.HELPER,
    image = shape.moonboxImage,
    imagePullPolicy = shape.imagePullPolicy,
    command = { layout.PROGRAM, "pod", withGateway and "gateway" or "deliver" },
    resources = { requests = { cpu = "10m", memory = "16Mi" } },
    securityContext = withGateway and securityContext(GATEWAY_CAPABILITIES, 0) or securityContext(),
    terminationMessagePolicy = "FallbackToLogsOnError",
    volumeMounts = {
      { name = "delivery", mountPath = layout.DELIVERY },
      { name = "files", mountPath = layout.FILES },
      withGateway and { name = "gateway", mountPath = layout.GATEWAY } or nil,
    },
  }
  helper.securityContext.readOnlyRootFilesystem = true
  if withGateway then
    helper.restartPolicy = "Always" -- a sidecar
    helper.lifecycle = { postStart = { exec = { command = { layout.PROGRAM, "pod", "await" } } } }
    helper.env = { { name = "UV_THREADPOOL_SIZE", value = "16" } } -- look-ups at once
  end
  return helper
end

---@param shape moonbox.kubernetes.Shape
---@param withGateway boolean
---@return table
local function sandboxContainer(shape, withGateway)
  local limits = {
    memory = shape.memory and ("%dMi"):format(shape.memory),
    cpu = shape.cpus and ("%dm"):format(math.ceil(shape.cpus * 1000)),
  }
  local mounts = {
    { name = "delivery", mountPath = layout.DELIVERY, readOnly = true },
    { name = "files", mountPath = "/workspace", subPath = "workspace" },
    { name = "files", mountPath = layout.JOBS, subPath = "jobs" },
    { name = "trust", mountPath = "/run/moonbox" },
    -- The pod's own file is the gateway's too.
    withGateway
        and { name = "delivery", mountPath = "/etc/resolv.conf", subPath = "resolv.conf", readOnly = true }
      or nil,
  }
  for index, volume in ipairs(shape.volumes or {}) do
    mounts[#mounts + 1] =
      { name = "volume-" .. index, mountPath = volume.mountPath, readOnly = volume.readOnly }
  end
  return {
    name = layout.SANDBOX,
    image = shape.image,
    imagePullPolicy = shape.imagePullPolicy,
    command = tables.joined({ layout.GUEST }, shape.guestArguments),
    workingDir = "/workspace",
    resources = merge({ limits = limits }, shape.resources or {}),
    securityContext = securityContext(SANDBOX_CAPABILITIES, shape.user and 0), -- only root can become another user
    terminationMessagePolicy = "FallbackToLogsOnError",
    volumeMounts = mounts,
  }
end

---@param name string As the definition has it.
---@return string
function manifest.volumeClaim(name)
  return "volume-" .. names.safe(name)
end

---@param metadata table
---@param shape moonbox.kubernetes.Shape
---@param withGateway boolean
---@return table
function manifest.pod(metadata, shape, withGateway)
  local claim = metadata.ownerReferences and { claimName = metadata.name }
  local volumes = {
    { name = "files", persistentVolumeClaim = claim, emptyDir = not claim and {} or nil },
    { name = "delivery", emptyDir = {} },
    { name = "trust", emptyDir = {} },
    withGateway and { name = "gateway", emptyDir = {} } or nil,
  }
  for index, volume in ipairs(shape.volumes or {}) do
    volumes[#volumes + 1] =
      { name = "volume-" .. index, persistentVolumeClaim = { claimName = manifest.volumeClaim(volume.name) } }
  end
  local pullSecrets = {}
  for index, name in ipairs(shape.imagePullSecrets or {}) do
    pullSecrets[index] = { name = name }
  end
  local pod = merge({
    metadata = metadata,
    spec = {
      automountServiceAccountToken = false,
      enableServiceLinks = false,
      hostname = "sandbox",
      restartPolicy = "Never",
      terminationGracePeriodSeconds = GRACE_SECONDS,
      runtimeClassName = shape.runtimeClassName,
      nodeSelector = shape.nodeSelector,
      imagePullSecrets = pullSecrets[1] and pullSecrets,
      securityContext = { seccompProfile = { type = "RuntimeDefault" } },
      initContainers = { helperContainer(shape, withGateway) },
      containers = { sandboxContainer(shape, withGateway) },
      volumes = volumes,
    },
  }, shape.podTemplate or {})
  pod.apiVersion, pod.kind, pod.metadata = "v1", "Pod", merge(pod.metadata, metadata)
  return pod
end

---@param metadata table
---@param storage? { className?: string, size?: string, accessMode?: string }
---@return table
function manifest.claim(metadata, storage)
  storage = storage or {}
  return {
    apiVersion = "v1",
    kind = "PersistentVolumeClaim",
    metadata = metadata,
    spec = {
      accessModes = { storage.accessMode or "ReadWriteOnce" },
      storageClassName = storage.className,
      resources = { requests = { storage = storage.size or DEFAULT_SIZE } },
    },
  }
end

---@param pod table
---@return boolean
function manifest.hasGateway(pod)
  local helpers = pod.spec.initContainers or {}
  local helper = helpers[placeIn(helpers, "name", layout.HELPER)]
  return helper ~= nil and helper.command[3] == "gateway"
end

local harmless = { SETPCAP = true, SYS_NICE = true, SYS_PTRACE = true, IPC_LOCK = true }
for _, name in ipairs(SANDBOX_CAPABILITIES) do
  harmless[name] = true
end

---@param container table
---@return string? # What would let it pass the gateway by, or read its secrets.
local function powerOf(container)
  local security = container.securityContext or {}
  local capabilities = security.capabilities or {}
  for _, name in ipairs(capabilities.add or {}) do
    if not harmless[name:upper():gsub("^CAP_", "")] then
      return "the capability " .. name
    end
  end
  for _, mount in ipairs(container.volumeMounts or {}) do
    if mount.name == "gateway" or (mount.name == "delivery" and not mount.readOnly) then
      return "the volume " .. mount.name
    end
  end
  local dropped = " " .. table.concat(capabilities.drop or {}, " ") .. " "
  return security.privileged and "privileged"
    or not (dropped:find " ALL " or dropped:find " NET_RAW ") and "NET_RAW, which it does not drop"
    or nil
end

---Raises for a pod whose gateway would not hold, as a template or an admission webhook can make it.
---@param pod table
function manifest.checkSeal(pod)
  local problem
  for _, key in ipairs { "hostNetwork", "hostPID", "shareProcessNamespace" } do
    problem = problem or pod.spec[key] and "it has " .. key
  end
  for _, container in ipairs(tables.joined(pod.spec.initContainers, pod.spec.containers)) do
    local power = container.name ~= layout.HELPER and powerOf(container)
    problem = problem or power and ("its container %s has %s"):format(container.name, power)
  end
  if problem then
    errors.raise(
      "provider_misconfigured",
      "the network policy would not hold in this pod: " .. problem,
      "take that out of podTemplate, or set gateway = false and allowUnenforcedEgress = true"
    )
  end
end

return manifest
