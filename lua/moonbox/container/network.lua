---How a gateway on this host reaches into a container: through a tunnel of its keeper's own, with
---which the sockets that catch the container's traffic close.
local container = require "moonbox.container"
local errors = require "moonbox.errors"
local tasks = require "moonbox.tasks"

local network = {}

local LARGEST_LOOKUPS = 1 << 20

---The guest notes refused look-ups in the container. This is a copy, as fresh as can be had
---without waking it.
---@param folder string
---@param sandbox moonbox.Sandbox
---@return string
function network.lookupsFile(folder, sandbox)
  local path, note = folder .. "/lookups", container.note(folder)
  local link = sandbox._link and sandbox._link:isOpen() and sandbox._link
  local own <close> = not link
    and not sandbox._record.paused
    and require("moonbox.host.guest").reach(folder, sandbox._definition.options.startupTimeoutMs)
  if note and note.jobs and (link or own) then
    local files = require "moonbox.container.files"
    local text = files.read(link or own --[[@as moonbox.Transport]], note.jobs .. "/lookups", LARGEST_LOOKUPS)
    if text then
      require("moonbox.host.fs").writeFile(path, text)
    end
  end
  return path
end

---A keeper holds the lock on this folder while the container's traffic comes to it.
---@param folder string
---@return string
local function signOfDiversion(folder)
  return folder .. "/tether/diverting"
end

---After a change of policy: ends the diversion to another machine's keeper, which knows only the old
---one. The container has no network until a caller starts the next.
---@param folder string
---@param reach fun(): moonbox.ContainerNote? Nil where the container does not run.
function network.dismissOthers(folder, reach)
  local lock <close> = require("moonbox.core.fs").tryLock(signOfDiversion(folder))
  local note = lock ~= false and reach()
  if note then
    local tunnel <close> = require("moonbox.container.tunnels").dial(note)
    local ok, result = pcall(tunnel.divert, tunnel)
    local _ <close> = ok and result or nil
    if not (ok or errors.is(result, "capability_unsupported")) then -- then nobody else diverts either
      error(result, 0)
    end
  end
end

---@param folder string
---@param tunnel moonbox.Tunnel
---@param gateway moonbox.extension.Gateway
local function divert(folder, tunnel, gateway)
  local ok, datagrams = pcall(tunnel.divert, tunnel)
  if not ok then
    local failure = datagrams --[[@as moonbox.Error]]
    if errors.is(failure, "capability_unsupported") then
      failure.message = "the network policy cannot be enforced here: " .. failure.message:gsub("%c", " ")
      failure.hint = 'the sandbox has no network; "deny-all" needs none of this'
    end
    error(failure, 0)
  end
  gateway:receive(datagrams)
  require("moonbox.core.fs").makeDir(signOfDiversion(folder))
  tasks.spawn(function()
    local _ <close> = require("moonbox.state").lock(signOfDiversion(folder))
    for connection, destination in tunnel.next, tunnel do
      gateway:admit(connection, destination)
    end
  end)
end

---@param folder string
---@return moonbox.Plumbing?
function network.open(folder)
  local note = container.note(folder)
  if not note then
    return nil
  end
  local plumbing, dialling = { id = note.life }, tasks.mutex()
  ---@type moonbox.Tunnel?
  local own

  ---@return moonbox.Tunnel
  local function tunnel()
    local _ <close> = dialling:hold()
    local tunnels = require "moonbox.container.tunnels"
    own = own or tunnels.held(folder) or tunnels.hold(folder, note)
    return own
  end

  function plumbing.wait()
    local ok, opened = pcall(tunnel)
    if ok then
      opened:wait()
    end
  end

  function plumbing.attach(gateway)
    if note.diverts then
      divert(folder, tunnel(), gateway)
    end
  end

  function plumbing.connect(port)
    return require("moonbox.container.tunnels").toPort(tunnel(), port)
  end

  function plumbing.trust(bundle, roots)
    local socket = require("moonbox.container.tunnels").toGuest(tunnel())
    local link <close> = require("moonbox.transport").greet(socket)
    require("moonbox.container.trust").install(link, bundle, roots)
  end

  return plumbing
end

return network
