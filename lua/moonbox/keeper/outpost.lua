---A keeper that runs beside its sandbox on another machine, as in a pod. It has the network from before
---the sandbox starts, allows nothing until a caller has spoken, and outlasts every caller.
local keepers = require "moonbox.keeper"
local paths = require "moonbox.paths"

local outpost = {}

local MOST_ENTRIES = 50000

---@param folder string
---@param listener moonbox.core.Stream
---@param families { listener: moonbox.core.Stream, datagrams: moonbox.core.Stream, raw: moonbox.core.Stream }[]
function outpost.run(folder, listener, families)
  ---The roots that the sandbox does not trust yet. A caller installs them.
  ---@type { bundle: string, own: string }?
  local untrusted
  local revision = 0

  require("moonbox.core.fs").makeDir(folder .. "/network")
  local keeper = keepers.new(folder, {
    id = "outpost",
    wait = function()
      require("moonbox.core.task").event():wait()
    end,
    attach = function() end,
    connect = error,
    trust = function(bundle, own)
      untrusted = { bundle = bundle, own = own }
    end,
  })
  keeper:configure(
    { revision = -1, policy = {}, extraHosts = {}, variables = {}, ports = {}, observes = true },
    outpost
  )
  for _, family in ipairs(families) do
    keeper.gateway:accept(family.listener)
    keeper.gateway:receive(family.datagrams, family.raw)
  end

  require("moonbox.keeper.server").runFor(keeper, listener, function(message, caller)
    if message.order then
      for _, name in ipairs(require("moonbox.keeper.client").SETTINGS) do -- the caller's proxies and roots are not this machine's
        message.order.variables[name] = paths.variable(name)
      end
      keeper:configure(message.order, caller)
      revision = math.max(revision, message.order.revision)
      return { untrusted = untrusted, revision = revision }
    elseif message.trusted then
      untrusted = untrusted and untrusted.own ~= message.trusted and untrusted or nil
      return {}
    end
    local entries = require("moonbox.network.log").entries(folder, message.since)
    return { entries = table.move(entries, math.max(#entries - MOST_ENTRIES, 0) + 1, #entries, 1, {}) }
  end)
end

return outpost
