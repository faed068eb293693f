---Reaches a guest that is a container's first process. A provider supplies only a byte stream to a
---program in the container; a tunnel over that carries all callers, and a tether keeps it open
---between them.
local errors = require "moonbox.errors"
local fs = require "moonbox.core.fs"
local sockets = require "moonbox.core.socket"
local state = require "moonbox.state"

local container = {}

container.GUEST_SOCKET = "@moonbox-guest"
container.CALLERS_SOCKET = "guest.sock"

---How long a throwaway's guest waits for its caller.
local FIRST_CALL_PATIENCE_MS = 600000

---`module` has `dial(target, arguments)`. That runs the container's moonbox-guest with these
---arguments, and gives a byte stream of its input and output, and maybe a function that tells why
---that ended. It may be called in another process, whose environment may be bare.
---@class moonbox.ContainerWay
---@field module string
---@field wake fun(): table, string, boolean? Makes the container run. Gives a JSON-safe target, a text that differs for each start, and whether this call started it.
---@field explain? fun(): moonbox.Error? Why a container that has just started does not answer.
---@field socket? string Where callers go in the container. Default: to the guest.
---@field inProcess? boolean This process holds the tunnel, as it does for a throwaway.
---@field isBare? boolean `dial` needs no variable, so a tether gets none of the caller's secrets.
---@field diverts? boolean The container has no network, and lets a tunnel divert its traffic.
---@field jobs? string The guest's folder of jobs.

---The flags of the container's first process.
---@param spec moonbox.SandboxSpec
---@param setting { jobs: string, user?: string, folders?: string[], refusesLookups?: boolean } The user gets the folders (default: /workspace).
---@return string[]
function container.guestArguments(spec, setting)
  local idleMs = require("moonbox.expiry.terms").idleLimit(spec.options)
  local arguments = {
    "--listen=" .. container.GUEST_SOCKET,
    "--jobs=" .. setting.jobs,
    "--environment=/run/moonbox/environment",
    ("--idle-ms=%d"):format(spec.throwaway and FIRST_CALL_PATIENCE_MS or idleMs or -1),
  }
  arguments[#arguments + 1] = spec.throwaway and "--one-caller" or nil
  arguments[#arguments + 1] = setting.refusesLookups and "--refuse-lookups" or nil
  arguments[#arguments + 1] = setting.user and "--owner=" .. setting.user
  for _, folder in ipairs(setting.folders or { "/workspace" }) do
    arguments[#arguments + 1] = "--own=" .. folder
  end
  return arguments
end

---A tether holds the lock on this folder while its tunnel is open.
---@param folder string
---@return string
function container.signOfLife(folder)
  return folder .. "/tether/open"
end

---Whether the container is known to run. Asks no engine.
---@param folder string
---@return boolean
function container.isTethered(folder)
  local lock <close> = fs.tryLock(container.signOfLife(folder))
  return lock == false
end

---@class moonbox.ContainerNote
---@field module string
---@field target table
---@field life string
---@field socket string
---@field role string That of this folder's tethers. An engine that crashes may leave their tunnels running.
---@field diverts? boolean
---@field jobs? string

---How the container was last reached.
---@param folder string
---@return moonbox.ContainerNote?
function container.note(folder)
  return errors.orNil(state.read, folder .. "/tether/note.json")
end

---What an instance's `connect` returns.
---@param spec moonbox.SandboxSpec
---@param way moonbox.ContainerWay
---@return moonbox.core.Stream
---@return moonbox.GuestStart?
function container.connect(spec, way)
  local socket = sockets.connect(spec.directory, container.CALLERS_SOCKET)
  if socket then
    return socket
  end
  return require("moonbox.container.reach").open(spec, way)
end

---Has the next caller ask the engine again. For a container that is stopped, replaced or removed.
---@param folder string
function container.release(folder)
  fs.remove(folder .. "/" .. container.CALLERS_SOCKET)
  fs.remove(container.signOfLife(folder))
  if package.loaded["moonbox.container.tunnels"] then
    require("moonbox.container.tunnels").drop(folder)
  end
end

---Keeps this machine's other callers from waking the container.
---@param folder string
---@return moonbox.core.Stream
function container.lock(folder)
  if fs.stat(folder) then
    fs.makeDir(folder .. "/tether", state.PRIVATE_FOLDER)
  end
  return state.lock(folder .. "/tether")
    or error(errors.new("not_found", ("the sandbox in %s has been destroyed"):format(folder)))
end

return container
