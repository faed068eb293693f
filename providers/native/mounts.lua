---Turns the options `mounts` and `volumes` into steps of a plan.
local errors = require "moonbox.errors"
local fs = require "moonbox.core.fs"
local ids = require "moonbox.providers.native.ids"
local paths = require "moonbox.paths"

local mounts = {}

---@class moonbox.NativeMount
---@field source string A real path.
---@field point string
---@field mode "ro"|"rw"|"overlay"
---@field written? string The source of a host mount, with its links.
---@field info? moonbox.FileInfo Of that source.
---@field volume? string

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

---@param option { source: string, mountPoint: string, mode?: "ro"|"rw"|"overlay" }
---@param spec moonbox.SandboxSpec
---@return moonbox.NativeMount
local function hostMount(option, spec)
  local written = spec.resolvePath(option.source)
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
---@param mount moonbox.NativeMount
---@param outer moonbox.NativeMount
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
---@return moonbox.NativeMount[] # Each after those that it lies in.
function mounts.list(spec)
  local list = {}
  for _, option in ipairs(spec.options.mounts or {}) do
    list[#list + 1] = hostMount(option, spec)
  end
  for _, option in ipairs(spec.options.volumes or {}) do
    list[#list + 1] = {
      volume = option.name,
      source = require("moonbox.providers.native.volumes").folderOf(option.name),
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

---@param guards moonbox.Guards
---@param mount moonbox.NativeMount
local function survey(guards, mount)
  local writable = mount.mode == "rw"
  local setIds = writable and ids.onHost(0) ~= nil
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

---@param list moonbox.NativeMount[]
---@return moonbox.Guards
function mounts.findGuards(list)
  local guards = require("moonbox.providers.native.guards").new()
  guards:protect(paths.home(), "hidden")
  local surveys = {}
  for _, mount in ipairs(list) do
    if mount.written then
      guards:protect(mount.written, "pinned") -- or the sandbox could choose what is mounted next time
      if mount.mode == "rw" then
        guards:protectHostCode(mount.source)
      end
      -- An overlay has sockets and pipes of its own, and leaves the host's files as they are.
      surveys[#surveys + 1] = mount.mode ~= "overlay" and function()
        survey(guards, mount)
      end or nil
    end
  end
  require("moonbox.tasks").all(surveys)
  return guards
end

---@param mount moonbox.NativeMount
---@param user moonbox.NativeUser
---@param step table
---@return table
local function withOwner(mount, user, step)
  step.uidMap, step.gidMap = ids.mountMaps(mount.info, user)
  -- Unmapped, the sandbox can still read what others may read.
  step.mapIsOptional = mount.mode == "ro" or mount.volume ~= nil
  return step
end

---@param made table The plan.
---@param staging table[] Steps that come before the root is made.
---@param spec moonbox.SandboxSpec
---@param user moonbox.NativeUser
function mounts.addTo(made, staging, spec, user)
  local list, steps = mounts.list(spec), made.steps
  local guards = spec.options.mounts and mounts.findGuards(list)
  if spec.options.volumes then
    require("moonbox.providers.native.volumes").take(spec.directory, spec.options.volumes)
  end
  for index, mount in ipairs(list) do
    if mount.mode == "overlay" then
      local overlays = require "moonbox.providers.native.overlays"
      local lower, merged = "lower" .. index, "merged" .. index
      staging[#staging + 1] = withOwner(mount, user, { "bind", "/" .. lower, mount.source })
      overlays.stage(
        staging,
        spec,
        { name = overlays.nameOf(mount.point), lower = lower, at = merged, owner = user }
      )
      steps[#steps + 1] = { "graft", mount.point, "../" .. merged }
    else
      steps[#steps + 1] =
        withOwner(mount, user, { "attach", mount.point, mount.source, writable = mount.mode == "rw" })
    end
    if guards and mount.written then
      guards:addSteps(steps, mount)
      made.noHostSockets = made.noHostSockets or mount.mode ~= "overlay"
      made.noSetIds = made.noSetIds or (mount.mode == "rw" and ids.onHost(0) ~= nil)
    end
    if mount.point:find "^/root/" then -- as are root's toolchains, which the user must reach
      fs.setAttributes(spec.directory .. "/root", { mode = tonumber("711", 8) })
    end
  end
  made.userUid, made.userGid = user.uid, user.gid
end

return mounts
