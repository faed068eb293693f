---What a native sandbox is made of, as plain data for the C side to carry out.
local errors = require "moonbox.errors"
local fs = require "moonbox.core.fs"
local guest = require "moonbox.host.guest"
local ids = require "moonbox.host.ids"
local store = require "moonbox.store"
local tables = require "moonbox.tables"

local plan = {}

plan.MOST_PROCESSES = 4096

---The folders that last, by their names in the sandbox's folder on the host.
local ownFolders = {
  { name = "workspace", path = "/workspace", owner = ids.USER, mode = "755" },
  { name = "home", path = "/home/user", owner = ids.USER, mode = "755", inImage = true },
  { name = "root", path = "/root", owner = 0, mode = "700", inImage = true },
  { name = "tmp", path = "/tmp", owner = 0, mode = "1777" },
  { name = "jobs", owner = 0, mode = "700" },
}

---@param folder string
---@param spec? moonbox.SandboxSpec
function plan.prepare(folder, spec)
  local hasImage = spec and (spec.options.image or "host") ~= "host"
  local user = hasImage
      and require("moonbox.providers.native.image").pin(spec --[[@as moonbox.SandboxSpec]], folder)
    or ids.HOST_USER
  for _, own in ipairs(ownFolders) do
    local path = folder .. "/" .. own.name
    if not (spec and spec.snapshot and fs.stat(path)) then
      fs.makeDir(path)
      ids.give(path, own.owner == ids.USER and user or ids.ROOT, tonumber(own.mode, 8))
    end
  end
end

---Where the sandbox sees the files that snapshots save.
---@param spec moonbox.SandboxSpec
---@return moonbox.FilePlace[]
function plan.places(spec)
  local places = {}
  for _, own in ipairs(ownFolders) do
    places[#places + 1] = own.path and { name = own.name, path = own.path }
  end
  local overlays = fs.stat(spec.directory .. "/overlays")
      and require("moonbox.providers.native.overlays").list(spec)
    or {}
  return tables.append(places, overlays)
end

local fixedSteps = {
  { "mount", "/proc", "proc", writable = true },
  { "cover", "/proc/keys", "/dev/null" },
  { "cover", "/proc/cmdline", "/dev/null" },
  { "directory", "/dev" },
  { "bind", "/dev/null", "/dev/null" },
  { "bind", "/dev/zero", "/dev/zero" },
  { "bind", "/dev/full", "/dev/full" },
  { "bind", "/dev/urandom", "/dev/urandom" },
  { "bind", "/dev/random", "/dev/random" },
  { "bind", "/dev/tty", "/dev/tty" },
  { "mount", "/dev/pts", "devpts", "newinstance,ptmxmode=0666,mode=620,max=1024", writable = true },
  { "mount", "/dev/shm", "tmpfs", "mode=1777", writable = true },
  { "symlink", "/dev/ptmx", "pts/ptmx" },
  { "symlink", "/dev/fd", "/proc/self/fd" },
  { "symlink", "/dev/stdin", "/proc/self/fd/0" },
  { "symlink", "/dev/stdout", "/proc/self/fd/1" },
  { "symlink", "/dev/stderr", "/proc/self/fd/2" },
  -- Numeric libraries count processors here. The rest of /sys describes the host, and stays out.
  { "directory", "/sys" },
  { "directory", "/sys/devices" },
  { "directory", "/sys/devices/system" },
  { "mirror", "/sys/devices/system/cpu", "/sys/devices/system/cpu" },
  { "directory", "/run" },
  { "directory", "/run/moonbox" }, -- for network.lua
}

local environment = {
  "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/home/user/.local/bin",
  "LANG=C.UTF-8",
}

---A state folder that another user made has files under other ids.
---@param folder string
local function checkOwner(folder)
  local owner = (fs.stat(folder, true) or {}).uid
  if owner and owner ~= require("moonbox.core.system").ids() then
    errors.raise(
      "authentication",
      ("%s belongs to the user with id %d"):format(folder, owner),
      "run moonbox as that user, or set MOONBOX_HOME"
    )
  end
end

---@param spec moonbox.SandboxSpec
---@param argv string[]
---@param streams (moonbox.core.Stream|false)[]
---@return table
function plan.make(spec, argv, streams)
  local folder = spec.directory
  checkOwner(folder)
  local steps = {}
  local host = require "moonbox.providers.native.host_image"
  local image = fs.stat(folder .. store.IMAGE_PIN)
    and require("moonbox.providers.native.image").pinned(folder)
  if image then
    host.addOwnEtc(steps)
  else
    host.addSteps(steps, folder)
  end
  tables.append(steps, fixedSteps)
  for _, own in ipairs(ownFolders) do
    steps[#steps + 1] = own.path
        and not (image and own.inImage)
        and { "bind", own.path, folder .. "/" .. own.name, writable = true }
      or nil
  end

  local made = ids.maps(image and image.user, image and image.range) --[[@as table]]
  argv[#argv + 1] = "--refuse-lookups"
  argv[#argv + 1] = "--environment=/run/moonbox/environment"
  argv[#argv + 1] = "--jobs-fd=" .. #streams
  argv[#argv + 1] = made.rootMap and "--root-namespace-fd=" .. #streams + 1
  made.steps, made.argv, made.env, made.streams = steps, argv, environment, streams
  if made.rootMap and not image then
    -- With one id there are no other owners, and root's tar would fail trying to restore them.
    made.env = { "TAR_OPTIONS=--no-same-owner", table.unpack(environment) }
  end
  made.guest, made.jobs = guest.program, guest.jobsFolder(folder)
  -- With a network, the caller has the keeper to load meanwhile.
  made.borrowsMemory = spec.throwaway and spec.networkPolicy == "deny-all"
  made.hostname, made.mostProcesses = "sandbox", plan.MOST_PROCESSES
  if image or spec.options.mounts or spec.options.volumes then
    require("moonbox.providers.native.layout").arrange(made, spec, image)
  end
  return made
end

return plan
