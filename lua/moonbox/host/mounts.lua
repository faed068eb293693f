---The options `mounts` and `volumes`, checked against this host's files.
local errors = require "moonbox.errors"
local fs = require "moonbox.core.fs"
local paths = require "moonbox.paths"

local mounts = {}

---@class moonbox.HostMount
---@field source string A real path.
---@field point string
---@field mode "ro"|"rw"|"overlay"
---@field written? string The source of a host mount, with its links.
---@field info? moonbox.FileInfo Of that source.
---@field volume? string
---@field isLua? boolean Its source is a table of functions, and has no path.

---@param path string
---@return boolean
local function belongsToKernel(path)
  local top = path:match "^/[^/]*"
  return top == "/" or top == "/proc" or top == "/sys" or (top == "/dev" and not path:find "^/dev/shm/")
end

---@param what string
---@param cause string
---@param hint? string
local function refuse(what, cause, hint)
  errors.raise("invalid_options", ("cannot mount %s: %s"):format(what, cause), hint)
end

---@param option { source: string|table, mountPoint: string, mode?: "ro"|"rw"|"overlay" }
---@param spec moonbox.SandboxSpec
---@return moonbox.HostMount
local function hostMount(option, spec)
  if type(option.source) == "table" then
    return {
      isLua = true,
      source = "",
      point = paths.normalize(option.mountPoint),
      mode = option.mode or "ro",
    }
  end
  local written = spec.resolvePath(option.source --[[@as string]])
  local source = fs.realPath(written)
  local info = source and fs.stat(source)
  if not (source and info) then
    error(errors.new("not_found", ("cannot mount %s: there is no such file or folder"):format(written)))
  elseif info.type == "other" then
    refuse(written, "a socket, a pipe or a device would lead out of the sandbox")
  elseif belongsToKernel(source) then
    refuse(
      written,
      "/, /proc, /sys and /dev would lead out of the sandbox",
      "mount the folders that it needs"
    )
  elseif paths.isInside(source, fs.realPath(paths.home()) or paths.home()) then
    refuse(written, "it is part of moonbox's own state", "sandboxes share files through `volumes`")
  elseif option.mode == "overlay" and info.type ~= "directory" then
    refuse(written, "an overlay needs a folder")
  end
  local point = paths.normalize(option.mountPoint)
  return { source = source, written = written, info = info, point = point, mode = option.mode or "ro" }
end

---Making a mount point in a host folder would leave it there.
---@param mount moonbox.HostMount
---@param outer moonbox.HostMount
local function checkNesting(mount, outer)
  local onHost = outer.source .. mount.point:sub(#outer.point + 1)
  if mount.point == outer.point then
    refuse("two things at " .. mount.point, "one would hide the other")
  elseif outer.written and outer.mode ~= "overlay" and not fs.stat(onHost) then
    refuse(
      "at " .. mount.point,
      ("it lies in the mount of %s, which lacks it"):format(outer.source),
      "make " .. onHost
    )
  end
end

---@param spec moonbox.SandboxSpec
---@return moonbox.HostMount[] # Each after those that it lies in.
function mounts.list(spec)
  local list = {}
  for _, option in ipairs(spec.options.mounts or {}) do
    list[#list + 1] = hostMount(option, spec)
  end
  for _, option in ipairs(spec.options.volumes or {}) do
    list[#list + 1] = {
      volume = option.name,
      source = require("moonbox.host.volumes").folderOf(option.name),
      point = paths.normalize(option.mountPath),
      mode = option.readOnly and "ro" or "rw",
    }
  end
  table.sort(list, function(a, b)
    return a.point < b.point
  end)
  for index, mount in ipairs(list) do
    if belongsToKernel(mount.point) then
      refuse("at " .. mount.point, "/, /proc, /sys and /dev are the sandbox's own")
    end
    for before = index - 1, 1, -1 do
      if paths.isInside(mount.point, list[before].point) then
        checkNesting(mount, list[before])
        break
      end
    end
  end
  return list
end

---The name of the folder that keeps what is written over an overlay mount.
---@param point string
---@return string
function mounts.overlayName(point)
  return require("moonbox.core.system").sha256(point):sub(1, 12)
end

---Where a sandbox's overlay mounts keep their files, for snapshots.
---@param spec moonbox.SandboxSpec
---@param parent string The folder in the sandbox's that has one for each.
---@return moonbox.FilePlace[]
function mounts.overlayPlaces(spec, parent)
  local places = {}
  for _, mount in ipairs(spec.options.mounts or {}) do
    if mount.mode == "overlay" then
      local point = paths.normalize(mount.mountPoint)
      local source = spec.resolvePath(mount.source --[[@as string]])
      local name = ("%s/%s/upper"):format(parent, mounts.overlayName(point))
      places[#places + 1] = { name = name, path = point, lowers = { source } }
    end
  end
  return places
end

---@param guards moonbox.Guards
---@param mount moonbox.HostMount
---@param asRoot boolean
local function survey(guards, mount, asRoot)
  local writable = mount.mode == "rw"
  local setIds = writable and asRoot
  if mount.info.type ~= "directory" then
    -- Writing through a mapping of memory would keep those bits.
    return guards:mark(
      mount.source,
      setIds and mount.info.mode & tonumber("6000", 8) ~= 0 and "readOnly" or "pinned"
    )
  end
  local above = writable and mount.source or "/"
  while above ~= "/" do -- the mount may be a part of a checkout, such as its .git
    above = paths.split(above)
    guards:protectCheckout(above .. "/.git", mount.source)
  end
  local home = fs.realPath(paths.home()) or ""
  for _, finding in ipairs(require("moonbox.core.survey").folder(mount.source, home, setIds)) do
    if finding.kind == "checkout" and writable then
      guards:protectCheckout(finding.path, mount.source)
    elseif finding.kind ~= "checkout" then
      guards:protect(finding.path, finding.kind == "setId" and "readOnly" or "hidden")
    end
  end
end

---@param list moonbox.HostMount[]
---@param asRoot boolean Set-id files would then keep their bits when they are written.
---@return moonbox.Guards
function mounts.guards(list, asRoot)
  local guards = require("moonbox.host.guards").new()
  guards:protect(paths.home(), "hidden")
  local surveys = {}
  for _, mount in ipairs(list) do
    if mount.written then
      guards:protect(mount.written, "pinned") -- or the sandbox could choose what is mounted next time
      if mount.mode == "rw" then
        guards:protectHostCode(mount.source)
      end
      -- An overlay has sockets and pipes of its own, and leaves the host's files as they are.
      surveys[#surveys + 1] = mount.mode ~= "overlay"
          and function()
            survey(guards, mount, asRoot)
          end
        or nil
    end
  end
  require("moonbox.tasks").all(surveys)
  return guards
end

return mounts
