---Turns the options `mounts` and `volumes` into the engine's mounts, with the same guards as on native.
local base64 = require "moonbox.extension.base64"
local errors = require "moonbox.errors"
local fs = require "moonbox.core.fs"
local host = require "moonbox.host.mounts"
local paths = require "moonbox.paths"

local mounts = {}

local VOLUME_PREFIX = "moonbox-volume-"
---In the engine's file modes, which are Go's.
local LINK = 1 << 27

---A mount within the source would stay writable, and unguarded.
---@param source string
---@param target string
---@param writable boolean
---@return table
local function bind(source, target, writable)
  return {
    Type = "bind",
    Source = source,
    Target = target,
    ReadOnly = not writable,
    BindOptions = { NonRecursive = true },
  }
end

---@param mount moonbox.HostMount
---@param step moonbox.Guard
---@return table?
local function guard(mount, step)
  local target = step.path
  local source = mount.source .. target:sub(#mount.point + 1)
  local info = fs.stat(source) or {}
  if step.protection == "hidden" then
    return info.type == "directory" and { Type = "tmpfs", Target = target, ReadOnly = true }
      or bind("/dev/null", target, false)
  end
  return not info.target and bind(source, target, step.protection == "pinned") or nil
end

---The engine follows links, so it can hold one in place only by holding its folder.
---@param mount moonbox.HostMount
---@param steps moonbox.Guard[]
local function refuseOpenLinks(mount, steps)
  local closed
  for _, step in ipairs(steps) do
    local source = mount.source .. step.path:sub(#mount.point + 1)
    if not (closed and paths.isInside(source, closed)) then
      closed = step.protection ~= "pinned" and source or closed
      if (fs.stat(source) or {}).target then
        errors.raise(
          "capability_unsupported",
          ("cannot mount %s for writing: docker cannot keep the link %s from being replaced"):format(
            mount.source,
            source
          ),
          "it leads to code that the host runs; use a plain file or folder there, or `workspace`"
        )
      end
    end
  end
end

---@param engine moonbox.docker.Engine
---@param source string
local function refuseUnseen(engine, source)
  errors.raise(
    "capability_unsupported",
    ("cannot mount %s: the engine at %s does not see this machine's files"):format(
      source,
      engine.endpoint.host
    ),
    "use `workspace`, `volumes` or `moonbox cp`"
  )
end

---@param engine moonbox.docker.Engine
---@param mount moonbox.HostMount
local function check(engine, mount)
  if mount.point:find "^/%.moonbox" or paths.isInside(mount.point, "/run/moonbox") then
    errors.raise("invalid_options", ("cannot mount at %s: it is moonbox's own"):format(mount.point))
  elseif mount.mode == "overlay" then
    errors.raise(
      "capability_unsupported",
      ('the provider docker has no mounts with mode = "overlay" (%s)'):format(mount.written),
      "`workspace` gives the sandbox a copy of a folder"
    )
  elseif mount.written and not engine.endpoint.isLocal then
    refuseUnseen(engine, mount.written)
  end
end

---@param engine moonbox.docker.Engine
---@param spec moonbox.SandboxSpec
---@return table[] mounts
---@return string[] folders Those that the user gets. None is the host's.
function mounts.of(engine, spec)
  local list, byTarget, folders, ownsWorkspace = host.list(spec), {}, {}, true
  for _, mount in ipairs(list) do
    check(engine, mount)
  end
  local guards = spec.options.mounts and host.guards(list, require("moonbox.core.system").ids() == 0)
  for _, mount in ipairs(list) do
    ownsWorkspace = ownsWorkspace and mount.point ~= "/workspace"
    for target in pairs(byTarget) do -- guards of an outer mount, which this one covers
      byTarget[target] = not paths.isInside(target, mount.point) and byTarget[target] or nil
    end
    if guards and mount.written then
      local steps = guards:within(mount)
      refuseOpenLinks(mount, steps)
      byTarget[mount.point] = bind(mount.source, mount.point, mount.mode == "rw")
      local closed
      for _, step in ipairs(steps) do
        if step.protection == "hidden" or not (closed and paths.isInside(step.path, closed)) then
          byTarget[step.path], closed =
            guard(mount, step), step.protection ~= "pinned" and step.path or closed
        end
      end
    else
      byTarget[mount.point] = {
        Type = "volume",
        Source = VOLUME_PREFIX .. mount.volume,
        Target = mount.point,
        ReadOnly = mount.mode == "ro",
      }
      folders[#folders + 1] = mount.mode == "rw" and mount.point or nil
    end
  end
  local sorted = {}
  for _, mount in pairs(byTarget) do
    sorted[#sorted + 1] = mount
  end
  table.sort(sorted, function(a, b)
    return a.Target < b.Target
  end)
  folders[#folders + 1] = ownsWorkspace and "/workspace" or nil
  return sorted, folders
end

---@param path string
---@return integer
local function secondOfLastChange(path)
  return ((fs.stat(path) or {}).modifiedAt or 0) // 1000
end

---@param engine moonbox.docker.Engine
---@param containerId string
---@param mount table
---@return boolean
local function seemsDifferent(engine, containerId, mount)
  local before = secondOfLastChange(mount.Source)
  local _, response = engine:send("bytes", {
    method = "HEAD",
    path = "/containers/" .. containerId .. "/archive",
    query = { path = mount.Target },
    tolerate = { 404, 500 },
  })
  local stat = (response.headers or {})["x-docker-container-path-stat"]
  local text = stat and (base64.decode(stat) or base64.decodeUrl(stat)) -- engines differ
  local info = text and require("moonbox.core.json").decode(text) or {}
  local seen = (info.mode or LINK) & LINK == 0 and require("moonbox.timestamp").parse(info.mtime) or nil
  return seen ~= nil and (seen // 1000 < before or seen // 1000 > secondOfLastChange(mount.Source))
end

---A socket may be forwarded, or be that of the engine whose container this process is in. The engine
---would then mount whatever its own machine has at the path, unguarded. Docker Desktop shares this
---machine's files with its own, but may show an older time for them.
---@param engine moonbox.docker.Engine
---@param containerId string
---@param planned table[]
function mounts.verify(engine, containerId, planned)
  local last = "/dev/null"
  for _, mount in ipairs(planned) do
    if mount.Type == "bind" and mount.Source ~= "/dev/null" and not paths.isInside(mount.Source, last) then
      last = mount.Source
      local isOther = seemsDifferent(engine, containerId, mount)
      if isOther and not (engine:info().OperatingSystem or ""):find "^Docker Desktop" then
        refuseUnseen(engine, mount.Source)
      end
    end
  end
end

return mounts
