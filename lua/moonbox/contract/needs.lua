---What a case can need, and for each a call that a provider without it must refuse by name.
local errors = require "moonbox.errors"

local needs = {}

---@type table<string, fun(t: moonbox.ContractTrial)>
local probes = {
  streamingExec = function(t)
    t.sandbox:run { command = "true", onOutput = function() end }
  end,
  backgroundProcesses = function(t)
    t.sandbox:spawn "true"
  end,
  terminals = function(t)
    t.sandbox:run { command = "true", pty = {} }
  end,
  users = function(t)
    t.sandbox:run { command = "true", user = "root" }
  end,
  previewUrls = function(t)
    t.sandbox:exposePort(3000)
  end,
  snapshots = function(t)
    t.sandbox:snapshot()
  end,
  pause = function(t)
    t.sandbox:pause()
  end,
  rawProviderHandle = function(t)
    t.sandbox:raw()
  end,
  hostCommands = function(t)
    t:create(t:define { commands = { nothing = function() end } })
  end,
  find = function(t)
    t:define():resume(t.sandbox.id)
  end,
  stop = function(t)
    t.sandbox:stop()
  end,
  edgeEgressEnforcement = function(t)
    t:create(t:define({}, { networkPolicy = "deny-all", allowUnenforcedEgress = false }))
  end,
}

---@param t moonbox.ContractTrial
---@param need string
---@return boolean
function needs.has(t, need)
  if need == "find" then
    return t.provider.find ~= nil
  elseif need == "concurrentExec" then
    return t.sandbox._instance.connect ~= nil or not t.sandbox._emulation.plugin:blocks()
  elseif need == "stop" then
    return t.sandbox._instance.stop ~= nil
  end
  return t.sandbox.capabilities[need] == true
end

---@param t moonbox.ContractTrial
---@param need string
function needs.checkRefusal(t, need)
  if not probes[need] then
    return
  end
  local ok, failure = pcall(probes[need], t)
  ---@cast failure moonbox.Error
  local code = need == "edgeEgressEnforcement" and "provider_misconfigured" or "capability_unsupported"
  if ok then
    error(("the provider lacks %s, yet the call that needs it was not refused"):format(need), 0)
  elseif not (errors.is(failure, code) and failure.message:find(need, 1, true)) then
    error(
      errors.is(failure, "cancelled") and failure
        or ("the refusal does not name %s: %s"):format(need, failure),
      0
    )
  end
end

return needs
