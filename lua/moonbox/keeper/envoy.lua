---A caller's side of an outpost: tells it the policy and the secrets, and reads its log. The policy's
---functions are host code, so they stay here and the outpost asks.
local channels = require "moonbox.companion.channel"
local errors = require "moonbox.errors"
local network = require "moonbox.network"
local remote = require "moonbox.keeper.remote"
local tasks = require "moonbox.tasks"

local envoy = {}

local MOST_ATTEMPTS = 3

---Nil where the outpost has gone.
---@param channel moonbox.CompanionChannel
---@param message table
---@return table?
local function ask(channel, message)
  local reply, refusal = channel:ask(message)
  return refusal and error(refusal) or reply
end

---@param sandbox moonbox.Sandbox
---@param isUnenforced boolean
local function noteEnforcement(sandbox, isUnenforced)
  sandbox.capabilities.edgeEgressEnforcement = not isUnenforced
  if (sandbox._record.unenforced or false) ~= isUnenforced then
    sandbox:_updateRecord(function(record)
      record.unenforced = isUnenforced or nil
    end)
  end
end

---@param sandbox moonbox.Sandbox
---@param channel moonbox.CompanionChannel
---@return table<string, function>? functions Nil where the outpost has gone.
local function sendOrder(sandbox, channel)
  local order, functions = require("moonbox.keeper.client").makeOrder(sandbox)
  order.ports = {}
  local reply = ask(channel, { order = order })
  if reply and reply.revision > order.revision then -- a caller on another machine has set a policy
    local current = sandbox:_currentRecord().network or {}
    if (current.revision or 0) > order.revision then
      return sendOrder(sandbox, channel)
    end
  end
  local roots = reply and reply.untrusted
  if roots then
    require("moonbox.container.trust").install(sandbox._link, roots.bundle, roots.own)
    reply = ask(channel, { trusted = roots.own })
  end
  return reply and functions
end

---@param sandbox moonbox.Sandbox
---@return boolean isDone
local function attempt(sandbox)
  local socket = sandbox._instance.reachOutpost()
  noteEnforcement(sandbox, not socket)
  if not socket then
    network.checkUnenforced(sandbox._definition, sandbox._record.network)
    return true
  end
  local isKept = false
  local _ <close> = tasks.defer(function()
    if not isKept then
      socket:close()
    end
  end)
  local functions = sendOrder(sandbox, channels.new(socket))
  if functions then
    local answering = next(functions) and remote.offerFunctions(sandbox._instance.reachOutpost(), functions)
    local before = sandbox._outpost
    sandbox._outpost, isKept = remote.handleOn(socket, answering or nil), true
    if before then -- only now, or the outpost would drop this handle's hosts in between
      before.release()
    end
  end
  return isKept
end

---@param sandbox moonbox.Sandbox
function envoy.update(sandbox)
  tasks.within(
    sandbox._definition.options.startupTimeoutMs,
    "while the sandbox's gateway is called",
    function()
      for _ = 1, MOST_ATTEMPTS do
        if attempt(sandbox) then
          return
        end
      end
      errors.raise("unavailable", "the sandbox's gateway does not answer")
    end
  )
end

---The log lasts as long as the outpost, so a stopped sandbox has none.
---@param sandbox moonbox.Sandbox
---@param since? integer
---@return moonbox.NetworkDecision[]
function envoy.log(sandbox, since)
  if not (sandbox._link and sandbox._link:isOpen()) then
    if sandbox._definition.provider.state(sandbox.id) == "stopped" then
      return {}
    end
    sandbox:_transport()
  end
  local socket <close> = sandbox._instance.reachOutpost()
  local reply = socket and ask(channels.new(socket), { since = since })
  return reply and reply.entries or {}
end

return envoy
