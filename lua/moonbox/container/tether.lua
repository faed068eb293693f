---A tether is a process that holds a container's tunnel open between callers, so that only the first
---of them pays for the engine's exec. It ends with the tunnel, and holds nothing that would be missed.
local channels = require "moonbox.companion.channel"
local companion = require "moonbox.companion"
local container = require "moonbox.container"
local sockets = require "moonbox.core.socket"
local streams = require "moonbox.core.stream"
local tasks = require "moonbox.tasks"

local tether = {}

---Needs the container's lock. The tether waits for a note on the channel, and answers once it serves.
---@param folder string
---@param way moonbox.ContainerWay
---@return moonbox.CompanionChannel
function tether.start(folder, way)
  local ours, theirs <close> = streams.socketPair()
  require("moonbox.core.child").spawn {
    argv = { require("moonbox.core.system").executable(), "tether", folder, way.module },
    env = way.isBare and {} or nil,
    cwd = "/",
    streams = { theirs, false, false },
  }
  return channels.new(ours)
end

---@param folder string
---@param note moonbox.ContainerNote
---@return moonbox.Tunnel
---@return moonbox.core.Stream sign
local function open(folder, note)
  local state, fs = require "moonbox.state", require "moonbox.core.fs"
  local tunnel = require("moonbox.container.tunnels").hold(folder, note, note.role)
  fs.remove(container.signOfLife(folder)) -- an earlier tether may still have it
  fs.makeDir(container.signOfLife(folder), state.PRIVATE_FOLDER)
  local sign = assert(state.lock(container.signOfLife(folder)))
  local listener = sockets.listen(folder, container.CALLERS_SOCKET)
  tasks.spawn(function()
    companion.accept(listener, function(socket)
      tunnel:carry(socket)
    end)
  end)
  return tunnel, sign
end

---The tether's own life.
---@param folder string
---@param module string
function tether.serve(folder, module)
  local caller = channels.new(streams.standard(0))
  require(module)
  require "moonbox.container.tunnels"
  local order = caller:receive()
  if not order then
    return
  end
  local opened = tasks.spawn(function()
    return { open(folder, order.note) }
  end)
  -- Without its caller's lock it might take the place of a later tether.
  local watching <close> = tasks.spawn(function()
    caller:receive()
    opened:cancel()
  end)
  local ok, result = pcall(opened.join, opened)
  watching:cancel()
  if not ok then
    caller:send(channels.refusal(result))
    return
  end
  local tunnel, _ <close> = result[1], result[2]
  caller:send {}
  collectgarbage()
  tunnel:wait()
end

return tether
