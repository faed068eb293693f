---Turns a plugin's byte stream into a socket, which is what the C side of the protocol takes.
local errors = require "moonbox.errors"
local streams = require "moonbox.core.stream"
local tasks = require "moonbox.tasks"

local bridge = {}

---@param from any
---@param to any
local function pump(from, to)
  for chunk in
    function()
      return (from:read())
    end
  do
    to:write(chunk)
  end
end

---@param stream any Has the methods read, write and close.
---@return moonbox.core.Stream
function bridge.toSocket(stream)
  if type(stream) ~= "table" or not (stream.read and stream.write and stream.close) then
    errors.raise("provider_misconfigured", "connect must return a stream with read, write and close")
  end
  local near, far = streams.socketPair()
  tasks.spawn(function()
    local ended = require("moonbox.core.task").event()
    local _ <close> = tasks.defer(function()
      far:close()
      stream:close()
    end)
    local _ <close> = tasks.spawn(function()
      pump(stream, far)
    end, ended)
    local _ <close> = tasks.spawn(function()
      pump(far, stream)
    end, ended)
    ended:wait()
  end)
  return near
end

return bridge
