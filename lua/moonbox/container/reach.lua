---Wakes a container that no tether holds, and opens a tunnel to it.
local container = require "moonbox.container"
local core = require "moonbox.core.task"
local errors = require "moonbox.errors"
local sockets = require "moonbox.core.socket"
local state = require "moonbox.state"

local reach = {}

---An engine goes on calling a container running for a while after its first process has ended.
local ENDING_PATIENCE_MS, LONGEST_PAUSE_MS = 10000, 500

---@param folder string
---@param way moonbox.ContainerWay
---@return moonbox.ContainerNote
---@return boolean? started
local function wake(folder, way)
  local target, life, started = way.wake()
  local note = {
    module = way.module,
    target = target,
    life = life,
    socket = way.socket or container.GUEST_SOCKET,
    role = (container.note(folder) or {}).role
      or ("@moonbox-" .. require("moonbox.core.system").randomHex(16)),
    diverts = way.diverts,
    jobs = way.jobs,
  }
  local text = require("moonbox.core.json").encode(note)
  require("moonbox.host.fs").writeFile(folder .. "/tether/note.json", text, { mode = state.PRIVATE_FILE })
  return note, started
end

---@param folder string
---@param way moonbox.ContainerWay
---@return moonbox.core.Stream|moonbox.Error outcome
---@return boolean? started
local function inProcess(folder, way)
  local tunnels = require "moonbox.container.tunnels"
  local tunnel = tunnels.held(folder)
  if tunnel then
    return tunnels.toGuest(tunnel)
  end
  local note, started = wake(folder, way)
  local ok, result = pcall(tunnels.hold, folder, note)
  ---@cast result any
  return ok and tunnels.toGuest(result) or result, started
end

---@param folder string
---@param way moonbox.ContainerWay
---@return moonbox.core.Stream|moonbox.Error outcome
---@return boolean? started
local function throughTether(folder, way)
  local socket = sockets.connect(folder, container.CALLERS_SOCKET)
  if socket then
    return socket
  end
  -- It loads its libraries while the container starts.
  local tether <close> = require("moonbox.container.tether").start(folder, way)
  local note, started = wake(folder, way)
  local reply, refusal = tether:ask { note = note }
  socket = reply and sockets.connect(folder, container.CALLERS_SOCKET)
  return socket or refusal or errors.new("not_running", "the sandbox's tether has ended"), started
end

---@param spec moonbox.SandboxSpec
---@param way moonbox.ContainerWay
---@return moonbox.core.Stream
---@return moonbox.GuestStart?
function reach.open(spec, way)
  local _ <close> = container.lock(spec.directory)
  local attempt = (spec.throwaway or way.inProcess) and inProcess or throughTether
  local deadline, pause = core.now() + ENDING_PATIENCE_MS, 10
  while true do
    local outcome, started = attempt(spec.directory, way)
    if type(outcome) == "userdata" then
      ---@cast outcome moonbox.core.Stream
      return outcome, started and { explain = way.explain } or nil
    elseif started and not errors.is(outcome, "cancelled") then
      error(way.explain and way.explain() or outcome, 0)
    elseif not errors.is(outcome, "not_running") or core.now() > deadline then
      error(outcome, 0)
    end
    core.sleep(pause)
    pause = math.min(2 * pause, LONGEST_PAUSE_MS)
  end
end

return reach
