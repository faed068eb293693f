---What a pod's status means for its sandbox.
local errors = require "moonbox.errors"
local layout = require "moonbox.providers.kubernetes.layout"
local tables = require "moonbox.tables"

local status = {}

---The kubelet goes on trying after these, in vain.
local hopeless = { ErrImageNeverPull = true, InvalidImageName = true, CreateContainerConfigError = true }
local pulling = { ErrImagePull = true, ImagePullBackOff = true }
local refusalsOfRegistries =
  { "not found", "denied", "unauthorized", "forbidden", "manifest unknown", "no match for platform" }

---@param pod table
---@return table[]
local function containersOf(pod)
  local known = pod.status or {}
  return tables.joined(known.initContainerStatuses or {}, known.containerStatuses or {})
end

---@param pod table
---@param name string
---@return table
local function stateOf(pod, name)
  for _, container in ipairs(containersOf(pod)) do
    if container.name == name then
      return container.state or {}
    end
  end
  return {}
end

---@param pod table
---@param kind string
---@return table
local function conditionOf(pod, kind)
  for _, condition in ipairs((pod.status or {}).conditions or {}) do
    if condition.type == kind then
      return condition
    end
  end
  return {}
end

---@param account { reason?: string, message?: string }
---@return string
local function wordsOf(account)
  local message = account.message and account.message:gsub("%s+", " "):match "^.*%S"
  return (account.reason or "Error") .. (message and ": " .. message:sub(1, 600) or "")
end

---@param pod table
---@param container string
---@return boolean
function status.hasStarted(pod, container)
  local state = stateOf(pod, container)
  return (state.running or state.terminated) ~= nil
end

---Whether its guest will never answer again.
---@param pod table
---@return boolean
function status.hasEnded(pod)
  local phase = (pod.status or {}).phase
  return phase == "Succeeded"
    or phase == "Failed"
    or (pod.metadata.deletionTimestamp or stateOf(pod, layout.SANDBOX).terminated) ~= nil
end

---@param pod? table
---@return string
function status.ofSandbox(pod)
  if not pod or status.hasEnded(pod) then
    return "stopped"
  end
  return (pod.status or {}).phase == "Pending" and not status.hasStarted(pod, layout.HELPER) and "starting"
    or "running"
end

---Since when a pod that has ended has had nothing to do, at the latest. Nil where that is not known.
---@param pod table
---@return integer?
function status.idleSince(pod)
  local ended = stateOf(pod, layout.SANDBOX).terminated or {}
  local second = require("moonbox.timestamp").parse(ended.finishedAt)
  local idleMs = math.tointeger(table.concat(pod.spec.containers[1].command, " "):match "%-%-idle%-ms=(%d+)")
  local wasIdle = ended.exitCode == 0 and not pod.metadata.deletionTimestamp and not status.loss(pod)
  return second and second + 999 - (wasIdle and idleMs or 0)
end

---Why a pod has ended, unless moonbox ended it.
---@param pod table
---@return string?
function status.loss(pod)
  local disruption, ended = conditionOf(pod, "DisruptionTarget"), stateOf(pod, layout.SANDBOX).terminated
  if (pod.status or {}).reason then
    return wordsOf(pod.status)
  elseif disruption.status == "True" then
    return wordsOf(disruption)
  elseif ended and ended.exitCode ~= 0 and not pod.metadata.deletionTimestamp then
    return ("%s (status %d)"):format(wordsOf(ended), ended.exitCode)
  end
end

---@param container table
---@return moonbox.Error?
local function failureOf(container)
  local waiting = (container.state or {}).waiting or {}
  local isRefused = false
  for _, words in ipairs(pulling[waiting.reason] and refusalsOfRegistries or {}) do
    isRefused = isRefused or (waiting.message or ""):lower():find(words, 1, true) ~= nil
  end
  if isRefused or hopeless[waiting.reason] then
    local message = ("the container %s cannot have its image %s: %s"):format(
      container.name,
      container.image,
      wordsOf(waiting)
    )
    if waiting.reason == "CreateContainerConfigError" then
      message = ("the container %s cannot be made: %s"):format(container.name, wordsOf(waiting))
    end
    return errors.new(
      "provider_misconfigured",
      message,
      isRefused and "check its name, and imagePullSecrets" or nil
    )
  end
  local ended = (container.state or {}).terminated
    or waiting.reason and (container.lastState or {}).terminated
  if ended and ended.exitCode ~= 0 then
    -- The sandbox chooses its own last words, which must not talk a caller out of the gateway.
    local isUnable = container.name == layout.HELPER
      and (ended.message or ""):find(layout.CANNOT_DIVERT, 1, true)
    local code = isUnable and "capability_unsupported" or "unavailable"
    return errors.new(code, ("the container %s has failed: %s"):format(container.name, wordsOf(ended)))
  end
end

---Nil while it may yet start.
---@param pod table
---@return moonbox.Error?
function status.failureToStart(pod)
  if (pod.status or {}).reason or conditionOf(pod, "DisruptionTarget").status == "True" then
    return errors.new("unavailable", "the cluster has ended the pod: " .. status.loss(pod))
  end
  for _, container in ipairs(containersOf(pod)) do
    local failure = failureOf(container)
    if failure then
      return failure
    end
  end
end

---What a pod that has not started is waiting for.
---@param pod table
---@param lastWarning? { reason?: string, message?: string } Of its events.
---@return string cause
---@return string? hint
function status.delay(pod, lastWarning)
  local scheduling = conditionOf(pod, "PodScheduled")
  if pod.metadata.deletionTimestamp then
    return "its last pod is being deleted, and the node has not confirmed that"
  elseif scheduling.status == "False" then
    return "its pod cannot be scheduled: " .. wordsOf(scheduling),
      (scheduling.message or ""):find "PersistentVolumeClaim"
          and "the cluster needs a default StorageClass, or the option storage.className"
        or nil
  end
  for _, container in ipairs(containersOf(pod)) do
    local waiting = (container.state or {}).waiting
    if waiting and waiting.message then
      return ("the container %s waits: %s"):format(container.name, wordsOf(waiting))
    end
  end
  return lastWarning and "its pod waits: " .. wordsOf(lastWarning)
    or "its pod is still being made, or pulls an image",
    "startupTimeoutMs gives it longer"
end

return status
