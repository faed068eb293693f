---Starts, reaches and stops a guest that runs on this host. `native` and `local` differ only in how
---they launch it.
local child = require "moonbox.core.child"
local errors = require "moonbox.errors"
local fs = require "moonbox.core.fs"
local paths = require "moonbox.paths"
local sockets = require "moonbox.core.socket"
local state = require "moonbox.state"
local system = require "moonbox.core.system"
local tasks = require "moonbox.tasks"

local guest = {}

guest.program = paths.installed "moonbox-guest"

local SOCKET = "guest.sock"
local STOP_GRACE_MS = 2000

---Starts the guest with these as its descriptors 0, 1, 2 and so on.
---@alias moonbox.Launcher fun(argv: string[], streams: (moonbox.core.Stream|false)[]): moonbox.core.Child

---The folder of job records. The guest holds a record lock on it while it lives, and callers take
---its file lock to start or stop the guest.
---@param folder string
---@return string
function guest.jobsFolder(folder)
  return folder .. "/jobs"
end

---The number that marks the sandbox's processes.
---@param folder string
---@return integer
function guest.mark(folder)
  return tonumber(system.sha256(fs.realPath(folder) or folder):sub(1, 7), 16)
end

---@param spec moonbox.SandboxSpec
---@param launch moonbox.Launcher
---@return moonbox.core.Stream
---@return moonbox.GuestStart
local function start(spec, launch)
  local streams = require "moonbox.core.stream"
  local report, reportEnd <close> = streams.pipe()
  local argv = { "moonbox-guest" }
  local socket, theirs
  if spec.throwaway then
    socket, theirs = streams.socketPair()
  else
    theirs = sockets.listen(spec.directory, SOCKET)
    socket = sockets.connect(spec.directory, SOCKET) --[[@as moonbox.core.Stream]]
    local idleMs = spec.options.idleTimeoutMs
    if spec.options.lifecycle then
      idleMs = require("moonbox.expiry.terms").idleLimit(spec.options)
    end
    argv = { argv[1], "--listen-fd=3", ("--idle-ms=%d"):format(idleMs or -1) }
  end
  local _ <close> = theirs
  launch(argv, spec.throwaway and { theirs, theirs, reportEnd } or { false, false, reportEnd, theirs })
  return socket,
    {
      finish = function()
        report:close()
      end,
      explain = function()
        local said = report:read()
        return errors.new(
          "unavailable",
          "cannot start the sandbox: " .. (said or "its first process was killed"):gsub("%s+$", "")
        )
      end,
    }
end

---A stream to the sandbox's guest, which is started if it does not run.
---@param spec moonbox.SandboxSpec
---@param launch moonbox.Launcher
---@param clearLeftovers? fun(folder: string) Ends what has outlived an earlier guest.
---@return moonbox.core.Stream
---@return moonbox.GuestStart?
function guest.connect(spec, launch, clearLeftovers)
  if spec.throwaway then
    return start(spec, launch)
  end
  local socket = sockets.connect(spec.directory, SOCKET)
  if socket then
    return socket
  end
  local lock <close> = state.lock(guest.jobsFolder(spec.directory))
  if not lock then
    errors.raise("not_found", ("the sandbox in %s has been destroyed"):format(spec.directory))
  end
  socket = sockets.connect(spec.directory, SOCKET)
  if socket then
    return socket
  end
  -- One that is on its way out, or has lost its socket, must not share its files with the next.
  local unreachable = child.holderOf(guest.jobsFolder(spec.directory))
  if unreachable then
    unreachable:kill()
  end
  if clearLeftovers and fs.stat(spec.directory .. "/" .. SOCKET) then
    clearLeftovers(spec.directory)
  end
  if fs.stat(spec.directory .. "/restoring") then -- its caller was killed
    require("moonbox.snapshots.exchange").complete(spec.directory)
    require("moonbox.snapshots.exchange").clear(spec.directory)
  end
  return start(spec, launch)
end

---@param folder string
---@return boolean
function guest.isRunning(folder)
  return (child.isHeld(guest.jobsFolder(folder)))
end

---A link to the guest, if it runs and has a socket.
---@param folder string
---@param patienceMs integer
---@return moonbox.Transport?
function guest.reach(folder, patienceMs)
  local socket = sockets.connect(folder, SOCKET)
  if not socket then
    return nil
  end
  local ok, link = pcall(tasks.within, patienceMs, "while the sandbox is called", function()
    return require("moonbox.transport").greet(socket)
  end)
  if not ok and not errors.is(link, "not_running") then -- which is a guest that was just ending
    error(link, 0)
  end
  return ok and link or nil
end

---Needs the lock.
---@param folder string
---@param graceMs integer
function guest.halt(folder, graceMs)
  local reached, link = pcall(guest.reach, folder, STOP_GRACE_MS)
  local process = child.holderOf(guest.jobsFolder(folder))
  if reached and link then
    local _ <close> = link
    pcall(require("moonbox.transport").shutDown, link, graceMs)
  end
  if process then
    process:kill() -- for one that did not answer
  end
end

---Ends the guest and every process of the sandbox.
---@param folder string
---@param afterwards? fun() Runs before anybody can start the guest again.
---@param graceMs? integer How long processes get after SIGTERM.
function guest.stop(folder, afterwards, graceMs)
  local lock <close> = state.lock(guest.jobsFolder(folder))
  if lock then
    tasks.shielded(guest.halt, folder, graceMs or STOP_GRACE_MS)
    if afterwards then
      afterwards()
    end
  end
end

---Ends the guest for good. The core then removes the folder.
---@param folder string
---@param afterwards? fun()
function guest.destroy(folder, afterwards)
  guest.stop(folder, function()
    if afterwards then
      afterwards()
    end
    fs.remove(guest.jobsFolder(folder))
  end, 0)
end

---The parts of a provider that follow from its keeping sandboxes in folders of this host.
---@param context moonbox.ProviderContext
---@param provider table
---@param prepare fun(folder: string, spec?: moonbox.SandboxSpec) Makes what a new sandbox needs, the jobs folder last.
---@param instance fun(spec: moonbox.SandboxSpec): moonbox.Instance
---@return moonbox.Provider
function guest.provider(context, provider, prepare, instance)
  for _, name in ipairs {
    "streamingExec",
    "backgroundProcesses",
    "terminals",
    "journaledExec",
    "rawProviderHandle",
    "endsWithCaller",
    "expiration",
    "pause",
    "snapshots",
    "templates",
    "hostCommands",
  } do
    provider.capabilities[name] = true
  end
  provider.startsFromSnapshot = true

  ---@param spec moonbox.SandboxSpec
  ---@return moonbox.Instance
  local function withSnapshots(spec)
    local made = instance(spec)
    for _, name in ipairs { "snapshot", "restore", "diff", "becomeTemplate" } do
      made[name] = function(...)
        return require("moonbox.snapshots.folders")[name](spec, provider.ownFiles, ...)
      end
    end
    return made
  end

  -- A sandbox that has a record always has files here, whatever else is missing.
  function provider.find(_, spec)
    local store = require "moonbox.store"
    if not store.isWhole(spec.directory) then
      return nil
    elseif not fs.stat(guest.jobsFolder(spec.directory)) then
      local _ <close> = fs.tryLock(spec.directory)
      if store.isWhole(spec.directory) then
        prepare(spec.directory)
      end
    end
    return withSnapshots(spec)
  end

  function provider.get(_, spec)
    if spec.snapshot then
      require("moonbox.snapshots.folders").fill(spec, prepare)
    else
      prepare(spec.directory, spec)
    end
    return withSnapshots(spec)
  end

  function provider.state(id)
    local isHeld, from = child.isHeld(guest.jobsFolder(context.directory .. "/" .. id))
    return not isHeld and "stopped" or from > 0 and "paused" or "running"
  end

  function provider.idleSince(id)
    return require("moonbox.expiry.activity").idleSince(context.directory .. "/" .. id)
  end

  return provider
end

return guest
