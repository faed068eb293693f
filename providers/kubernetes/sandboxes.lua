---What the provider does to a sandbox in the cluster. None of this loads while a tether holds it.
local clusters = require "moonbox.providers.kubernetes.cluster"
local container = require "moonbox.container"
local errors = require "moonbox.errors"
local layout = require "moonbox.providers.kubernetes.layout"
local manifest = require "moonbox.providers.kubernetes.manifest"
local names = require "moonbox.providers.kubernetes.names"
local paths = require "moonbox.paths"
local pods = require "moonbox.providers.kubernetes.pods"
local secrets = require "moonbox.providers.kubernetes.secrets"
local status = require "moonbox.providers.kubernetes.status"
local tasks = require "moonbox.tasks"

local DEFAULT_IMAGE = "debian:13-slim"
local STOP_GRACE_MS, ANSWER_PATIENCE_MS = 2000, 2000

-- stylua: ignore
local shaping = {
  "user", "memory", "cpus", "labels", "volumes", "resources", "runtimeClassName", "nodeSelector", "imagePullPolicy",
  "imagePullSecrets", "podTemplate", "gateway",
}

---The sandboxes of one definition.
---@class moonbox.kubernetes.Sandboxes
---@field cluster moonbox.kubernetes.Cluster
---@field private options moonbox.kubernetes.Options
---@field private directory string
---@field private unborn table<string, table> The Secrets of those that have had no pod yet.
local Sandboxes = {}
Sandboxes.__index = Sandboxes

---@param context moonbox.ProviderContext
---@return moonbox.kubernetes.Sandboxes
function Sandboxes.new(context)
  local options = context.options --[[@as moonbox.kubernetes.Options]]
  local whereabouts =
    require("moonbox.providers.kubernetes.kubeconfig").whereabouts(options, context.resolvePath)
  local fields =
    { cluster = clusters.at(whereabouts), options = options, directory = context.directory, unborn = {} }
  return setmetatable(fields, Sandboxes)
end

---@param throwaway? boolean
---@param stored? moonbox.kubernetes.Shape That of the sandbox's last start. Its image is part of what it is.
---@return moonbox.kubernetes.Shape
function Sandboxes:shape(throwaway, stored)
  local options = self.options
  local moonboxImage = options.moonboxImage
    or paths.variable "MOONBOX_KUBERNETES_IMAGE"
    or stored and stored.moonboxImage
  if not moonboxImage then
    errors.raise(
      "provider_misconfigured",
      "the provider kubernetes needs an image of moonbox, from which a pod gets its guest and its gateway",
      "build examples/kubernetes/Dockerfile, and name it in the option moonboxImage or in MOONBOX_KUBERNETES_IMAGE"
    )
  end
  local shape = {
    image = stored and stored.image or options.image or DEFAULT_IMAGE,
    moonboxImage = moonboxImage,
    guestArguments = container.guestArguments(
      { options = options, throwaway = throwaway } --[[@as any]],
      { jobs = layout.JOBS, user = options.user }
    ),
  }
  for _, key in ipairs(shaping) do
    shape[key] = options[key]
  end
  return shape --[[@as moonbox.kubernetes.Shape]]
end

---@param id string
---@return moonbox.Record?
---@return string? version
function Sandboxes:load(id)
  local secret = secrets.find(self.cluster, id)
  return secret and secrets.field(secret, "record"), secret and secret.metadata.resourceVersion
end

---@param id string
---@param record moonbox.Record
---@param version? string
---@return string?
function Sandboxes:save(id, record, version)
  local secret
  if version then
    secret = secrets.update(self.cluster, id, record, version)
  else
    secret = secrets.create(self.cluster, id, record, self:shape())
    self.unborn[id] = secret
  end
  return secret and secret.metadata.resourceVersion
end

---@param id string
function Sandboxes:makeClaim(id)
  local secret, options = self.unborn[id] or assert(secrets.find(self.cluster, id)), self.options
  local metadata = names.metadata(names.pod(id, secret), id, options.labels, secret)
  self.cluster:create("persistentvolumeclaims", manifest.claim(metadata, options.storage))
end

---@private
---@param shape moonbox.kubernetes.Shape
function Sandboxes:makeVolumes(shape)
  for _, volume in ipairs(shape.volumes or {}) do
    local name = manifest.volumeClaim(volume.name)
    if not self.cluster:get("persistentvolumeclaims", name) then
      self.cluster:create("persistentvolumeclaims", manifest.claim({ name = name }, self.options.storage))
    end
  end
end

---@param spec moonbox.SandboxSpec
---@param cause string
local function goWithout(spec, cause)
  local problem = "the network policy cannot be enforced: " .. cause
  if
    spec.networkPolicy ~= "allow-all"
    and not (spec.options.allowUnenforcedEgress or not spec.isOwn and (spec.record.network or {}).consent)
  then
    errors.raise(
      "provider_misconfigured",
      problem,
      "let a pod's init container have NET_ADMIN and NET_RAW; or, to run with an open network, set allowUnenforcedEgress = true"
    )
  end
  require("moonbox.messages").say(
    problem,
    "the sandbox runs with an open network; gateway = false spares it this attempt"
  )
end

---@private
---@param id string
---@param spec moonbox.SandboxSpec
---@return moonbox.kubernetes.Start
function Sandboxes:prepareStart(id, spec)
  local cluster, unborn = self.cluster, self.unborn[id]
  self.unborn[id] = nil
  local secret = not spec.throwaway and (unborn or secrets.find(cluster, id)) or nil
  if secret then
    secrets.notePod(cluster, secret)
  elseif not spec.throwaway then
    error(errors.gone(id))
  end
  local stored = secret and secrets.field(secret, "shape")
  local shape = not spec.isOwn and stored or self:shape(spec.throwaway, stored)
  return {
    cluster = cluster,
    metadata = names.metadata(names.pod(id, secret), id, shape.labels, secret),
    shape = shape,
    neverStarts = spec.neverStarts,
    isNew = unborn ~= nil,
    beforeCreating = function()
      self:makeVolumes(shape)
      if secret then
        secrets.keepShape(cluster, secret, shape)
      end
    end,
    goWithout = function(cause)
      goWithout(spec, cause)
    end,
  }
end

---@param id string
---@param spec moonbox.SandboxSpec
---@return moonbox.core.Stream
---@return moonbox.GuestStart?
function Sandboxes:connect(id, spec)
  local start
  local _ <close> = tasks.defer(function(failure)
    if failure and start then
      pods.giveUp(start, failure)
    end
  end)
  return container.connect(spec, {
    module = "moonbox.providers.kubernetes.exec",
    inProcess = spec.isResident,
    wake = function()
      start = self:prepareStart(id, spec)
      local pod = pods.wake(start)
      local target = {
        whereabouts = self.cluster.whereabouts,
        server = self.cluster.server,
        pod = pod.metadata.name,
        container = layout.SANDBOX,
        hasGateway = manifest.hasGateway(pod),
      }
      return target, pod.metadata.uid, start.pod ~= nil
    end,
    explain = function()
      local pod = self.cluster:get("pods", start.metadata.name)
      return pod and status.failureToStart(pod)
    end,
  })
end

---Asks the guest to end, where that is quick.
---@param folder string
---@param graceMs integer
---@return boolean hasEnded
local function shutDown(folder, graceMs)
  local transport, tunnels = require "moonbox.transport", require "moonbox.container.tunnels"
  local tunnel = tunnels.held(folder)
  local socket = tunnel and tunnels.toGuest(tunnel)
    or require("moonbox.core.socket").connect(folder, container.CALLERS_SOCKET)
  local hasEnded = socket ~= nil
    and pcall(function()
      local link <close> = tasks.within(ANSWER_PATIENCE_MS, "while the sandbox is called", function()
        return transport.greet(socket)
      end)
      transport.shutDown(link, graceMs)
    end)
  container.release(folder)
  container.release(folder .. "/gateway")
  return hasEnded
end

---@private
---@param id string
---@param secret? table
---@param graceMs integer
function Sandboxes:endPod(id, secret, graceMs)
  local hasEnded = shutDown(self.directory .. "/" .. id, graceMs) or not secret -- a throwaway ends with its caller
  local pod = self.cluster:delete("pods", names.pod(id, secret))
  pod = pod and not hasEnded and self.cluster:get("pods", pod.metadata.name) or nil
  if pod and pod.metadata.deletionTimestamp and (pod.status or {}).phase == "Running" then
    tasks.within(self.options.startupTimeoutMs, "while the node ends the sandbox's pod", function()
      pods.awaitRemoval(self.cluster, pod)
    end)
  end
end

---@param id string
function Sandboxes:stop(id)
  local folder = self.directory .. "/" .. id
  local _ <close> = require("moonbox.core.fs").stat(folder) and container.lock(folder)
  self:endPod(id, secrets.find(self.cluster, id), STOP_GRACE_MS)
  self:idleSince(id) -- starts the clock
end

---@param id string
function Sandboxes:destroy(id)
  local secret = secrets.find(self.cluster, id)
  self.unborn[id] = nil
  if secret then -- from here on the cluster would finish the job
    self.cluster:delete("secrets", secret.metadata.name, secret.metadata.uid)
    self.cluster:delete("persistentvolumeclaims", names.pod(id, secret))
  end
  self:endPod(id, secret, 0)
end

---@private
---@param selector string
---@return table<string, string> # Their states, by the label that stands for the id.
function Sandboxes:livePods(selector)
  local found = {}
  self.cluster:each("pods", { labelSelector = selector }, function(pod)
    local label = pod.metadata.labels[names.ID]
    found[label] = not status.hasEnded(pod) and status.ofSandbox(pod) or found[label]
  end)
  return found
end

---@param id string
---@return string
function Sandboxes:state(id)
  return self:livePods(names.ID .. "=" .. names.safe(id))[names.safe(id)] or "stopped"
end

---Nil while it runs.
---@param id string
---@return integer?
function Sandboxes:idleSince(id)
  local secret = secrets.find(self.cluster, id)
  if not (secret and secrets.field(secret, "record").expiration) then
    return nil
  end
  local pod = self.cluster:get("pods", names.pod(id, secret))
  if pod and not status.hasEnded(pod) then
    return secrets.notePod(self.cluster, secret) -- in case the note came as the pod was made
  end
  return pod and not pod.metadata.deletionTimestamp and status.idleSince(pod)
    or secrets.podlessSince(self.cluster, secret)
end

---@param id string
function Sandboxes:waitUntilStopped(id)
  local pod = self.cluster:get("pods", names.pod(id, secrets.find(self.cluster, id)))
  if pod then
    self.cluster:await("pods", pod, function(now)
      return not now or status.hasEnded(now)
    end)
  end
end

---@return string[]
---@return table<string, { record: moonbox.Record, state: string }>
function Sandboxes:list()
  local ids, learnt, states = {}, {}, self:livePods(names.ID)
  for id, record in pairs(secrets.list(self.cluster, names.ID)) do
    ids[#ids + 1], learnt[id] = id, { record = record, state = states[names.safe(id)] or "stopped" }
  end
  return ids, learnt
end

---A throwaway's pod completes when its caller is gone, and stays if that machine cannot delete it.
---@return string[] ids
function Sandboxes:sweep()
  local ids = {}
  self.cluster:each("pods", { labelSelector = names.ID }, function(pod)
    local metadata = pod.metadata
    local id = metadata.labels[names.ID]
    if metadata.name:find "%.once$" and status.hasEnded(pod) and not metadata.deletionTimestamp then
      ids[#ids + 1] = self.cluster:delete("pods", metadata.name, metadata.uid) and id
    end
  end)
  return ids
end

---@param server string
---@param dueBy? integer
---@return table<string, moonbox.Record>
function Sandboxes:leased(server, dueBy)
  local due = dueBy and (",%s<%d"):format(names.DUE, dueBy // 1000 + 1) or ""
  return secrets.list(self.cluster, ("%s=%s%s"):format(names.SERVER, server, due))
end

---@return string
function Sandboxes:examine()
  local cluster, shape = self.cluster, self:shape(true)
  local metadata = names.metadata(names.pod "doctor", "doctor")
  secrets.find(cluster, "doctor")
  cluster:create("pods", manifest.pod(metadata, shape, shape.gateway ~= false), true)
  return ("the namespace %s of %s"):format(cluster.namespace, cluster.server)
end

return Sandboxes
