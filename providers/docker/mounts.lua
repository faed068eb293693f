---Turns the options `mounts` and `volumes` into the engine's mounts, with the same guards as on native.
local errors = require "moonbox.errors"
local fs = require "moonbox.core.fs"
local host = require "moonbox.host.mounts"
local paths = require "moonbox.paths"

local mounts = {}

local VOLUME_PREFIX = "moonbox-volume-"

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
    errors.raise(
      "capability_unsupported",
      ("cannot mount %s: the engine at %s does not see this machine's files"):format(
        mount.written,
        engine.endpoint.host
      ),
      "use `workspace`, `volumes` or `moonbox cp`"
    )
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

return mounts
