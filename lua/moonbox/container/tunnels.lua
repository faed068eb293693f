---The tunnels that this process holds, by their sandboxes' folders.
local errors = require "moonbox.errors"
local extension = require "moonbox.extension.tunnel"
local tasks = require "moonbox.tasks"

local tunnels = {}

local GREETING_PATIENCE_MS = 60000

---@type table<string, moonbox.Tunnel>
local held = {}

---@param note moonbox.ContainerNote
---@param role? string Ends the earlier tunnel that had it.
---@return moonbox.Tunnel
function tunnels.dial(note, role)
  local stream, explain =
    require(note.module).dial(note.target, { "--tunnel=" .. note.socket, role and "--role=" .. role })
  if type(stream) ~= "userdata" then
    stream = require("moonbox.bridge").toSocket(stream, note.module)
  end
  local tunnel = extension.new(stream --[[@as moonbox.core.Stream]])
  local ok, version = pcall(tasks.within, GREETING_PATIENCE_MS, "while the container is called", function()
    return tunnel:greet()
  end)
  if ok and version == extension.version then
    return tunnel
  end
  tunnel:close()
  if ok then
    errors.raise(
      "unavailable",
      ("the sandbox's guest speaks tunnel version %d, and this moonbox %d"):format(version, extension.version),
      "`moonbox stop` ends it and keeps its files"
    )
  elseif errors.is(version, "not_running") then
    local said = explain and explain()
    errors.raise(
      "not_running",
      "the container does not answer" .. (said and said ~= "" and ": " .. said or "")
    )
  end
  error(version, 0)
end

---@param folder string
---@return moonbox.Tunnel?
function tunnels.held(folder)
  local tunnel = held[folder]
  return tunnel and tunnel:isOpen() and tunnel or nil
end

---Opens a tunnel, which takes the place of any other.
---@param folder string
---@param note moonbox.ContainerNote
---@param role? string
---@return moonbox.Tunnel
function tunnels.hold(folder, note, role)
  local tunnel = tunnels.dial(note, role)
  tunnels.drop(folder)
  held[folder] = tunnel
  tasks.spawn(function()
    tunnel:wait()
    held[folder] = held[folder] ~= tunnel and held[folder] or nil
  end)
  return tunnel
end

---@param folder string
function tunnels.drop(folder)
  if held[folder] then
    held[folder]:close()
  end
end

---@param tunnel moonbox.Tunnel
---@return moonbox.core.Stream
function tunnels.toGuest(tunnel)
  local near, far = require("moonbox.core.stream").socketPair()
  tunnel:carry(far)
  return near
end

---@param tunnel moonbox.Tunnel
---@param port integer
---@return moonbox.core.Stream
function tunnels.toPort(tunnel, port)
  local stream = tunnel:connect(port)
  local ok, confirmation = pcall(stream.read, stream, 1)
  if ok and confirmation then
    return stream
  end
  stream:close()
  error(
    errors.is(confirmation, "cancelled") and confirmation
      or errors.new("io_failed", ("nothing in the sandbox listens on port %d"):format(port))
  )
end

return tunnels
