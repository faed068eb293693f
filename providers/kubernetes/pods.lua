---Starts and ends a sandbox's pod. The pod's name is the lock: of callers that race, one creates it.
local errors = require "moonbox.errors"
local layout = require "moonbox.providers.kubernetes.layout"
local manifest = require "moonbox.providers.kubernetes.manifest"
local messages = require "moonbox.messages"
local status = require "moonbox.providers.kubernetes.status"
local tasks = require "moonbox.tasks"

local pods = {}

local DIAGNOSIS_PATIENCE_MS = 5000

---@class moonbox.kubernetes.Start
---@field cluster moonbox.kubernetes.Cluster
---@field metadata table
---@field shape moonbox.kubernetes.Shape
---@field beforeCreating fun()
---@field goWithout fun(cause: string) Raises unless the sandbox may run with no gateway.
---@field isNew? boolean It has no pod yet.
---@field neverStarts? boolean
---@field pod? table The one that this start has made.

---@param cluster moonbox.kubernetes.Cluster
---@param pod table
function pods.awaitRemoval(cluster, pod)
  cluster:await("pods", pod, function(now)
    return now == nil
  end)
end

---@param cluster moonbox.kubernetes.Cluster
---@param pod table
local function remove(cluster, pod)
  pod = not pod.metadata.deletionTimestamp and cluster:delete("pods", pod.metadata.name, pod.metadata.uid)
    or pod
  pod = cluster:get("pods", pod.metadata.name) --[[@as table]]
  if pod and pod.metadata.deletionTimestamp then
    pods.awaitRemoval(cluster, pod)
  end
end

---Whether admission refuses the gateway's privileges, and nothing else of the pod.
---@param start moonbox.kubernetes.Start
---@param failure any
---@return boolean
local function refusesGateway(start, failure)
  return (errors.is(failure, "provider_misconfigured") or errors.is(failure, "invalid_options"))
    and (
      pcall(
        start.cluster.create,
        start.cluster,
        "pods",
        manifest.pod(start.metadata, start.shape, false),
        true
      )
    )
end

---@param start moonbox.kubernetes.Start
---@param withGateway boolean
---@return table? # Nil where another caller came first.
local function create(start, withGateway)
  local cluster, wanted = start.cluster, manifest.pod(start.metadata, start.shape, withGateway)
  if withGateway then
    manifest.checkSeal(wanted)
  end
  start.beforeCreating()
  local ok, pod = pcall(cluster.create, cluster, "pods", wanted)
  if not ok and withGateway and refusesGateway(start, pod) then
    start.goWithout("the cluster forbids the gateway's privileges (" .. pod --[[@as table]].message .. ")")
    return create(start, false)
  end
  start.pod = ok and pod or nil
  if not ok then
    error(pod, 0)
  end
  return pod
end

---Waits until the guest is delivered. The sandbox's container starts a moment later.
---@param cluster moonbox.kubernetes.Cluster
---@param pod table
---@return { pod?: table, failure?: moonbox.Error }
local function awaitHelper(cluster, pod)
  return cluster:await("pods", pod, function(now)
    if now and status.hasStarted(now, layout.SANDBOX) and not status.hasEnded(now) then
      return { pod = now }
    end
    local failure = now and status.failureToStart(now)
    if failure or not now or status.hasEnded(now) then
      return { failure = failure }
    end
    return status.hasStarted(now, layout.HELPER) and { pod = now } or nil
  end)
end

---@param start moonbox.kubernetes.Start
---@return table pod
function pods.wake(start)
  local cluster, name = start.cluster, start.metadata.name
  local pod, withGateway = not start.isNew and cluster:get("pods", name) or nil, nil
  while true do
    if start.neverStarts and (not pod or status.hasEnded(pod)) then
      errors.raise("not_running", "the sandbox has stopped")
    elseif pod and status.hasEnded(pod) then
      local loss = status.loss(pod)
      if loss then
        messages.say(
          "the sandbox's pod was lost, with its processes: " .. loss,
          "a new one starts, with the same /workspace"
        )
      end
      remove(cluster, pod)
      pod = nil
    end
    pod = pod or create(start, withGateway ~= false and start.shape.gateway ~= false)
    if pod and manifest.hasGateway(pod) then
      manifest.checkSeal(pod)
    end
    local outcome = pod and awaitHelper(cluster, pod) or {}
    if outcome.pod then
      return outcome.pod
    elseif pod and errors.is(outcome.failure, "capability_unsupported") then
      start.goWithout(outcome.failure.message)
      withGateway = false
      remove(cluster, pod)
    elseif outcome.failure then
      start.pod = pod
      error(outcome.failure)
    elseif start.pod then
      errors.raise("unavailable", "the sandbox's pod was deleted while it started")
    end
    pod = cluster:get("pods", name)
  end
end

---@param cluster moonbox.kubernetes.Cluster
---@param pod table
---@return table?
local function lastWarning(cluster, pod)
  local last
  local selectors = { fieldSelector = "type=Warning,involvedObject.uid=" .. pod.metadata.uid }
  pcall(cluster.each, cluster, "events", selectors, function(event)
    -- The kubelet follows a cause with a bare "Error: ErrImagePull".
    last = last and (event.message or ""):find "^Error: %a+$" and last or event
  end)
  return last
end

---After a start has failed: adds the cause to a timeout, and takes away a pod that never ran, so that the
---next start has the options of that time.
---@param start moonbox.kubernetes.Start
---@param failure any
function pods.giveUp(start, failure)
  local cluster = start.cluster
  tasks.shielded(pcall, tasks.within, DIAGNOSIS_PATIENCE_MS, "looking at the pod", function()
    local pod = cluster:get("pods", start.metadata.name)
    if
      not pod
      or (
        status.hasStarted(pod, layout.SANDBOX)
        and not status.hasEnded(pod)
        and not errors.is(failure, "provider_misconfigured")
      )
    then
      return
    elseif errors.is(failure, "timeout") then
      local cause, hint = status.delay(pod, lastWarning(cluster, pod))
      failure.message, failure.hint = failure.message .. ": " .. cause, hint
    end
    if start.pod then
      cluster:delete("pods", pod.metadata.name, start.pod.metadata.uid)
    end
  end)
end

return pods
