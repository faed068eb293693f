---Turns the options `mounts` and `volumes` into steps of a plan.
local fs = require "moonbox.core.fs"
local host = require "moonbox.host.mounts"
local ids = require "moonbox.host.ids"

local mounts = {}

---@param mount moonbox.HostMount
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
  local list, steps = host.list(spec), made.steps
  local guards = spec.options.mounts and host.guards(list, ids.onHost(0) ~= nil)
  if spec.options.volumes then
    require("moonbox.host.volumes").take(spec.directory, spec.options.volumes)
  end
  for index, mount in ipairs(list) do
    if mount.mode == "overlay" then
      local overlays = require "moonbox.providers.native.overlays"
      local lower, merged = "lower" .. index, "merged" .. index
      staging[#staging + 1] = withOwner(mount, user, { "bind", "/" .. lower, mount.source })
      overlays.stage(
        staging,
        spec,
        { name = host.overlayName(mount.point), lower = lower, at = merged, owner = user }
      )
      steps[#steps + 1] = { "graft", mount.point, "../" .. merged }
    else
      steps[#steps + 1] =
        withOwner(mount, user, { "attach", mount.point, mount.source, writable = mount.mode == "rw" })
    end
    if guards and mount.written then
      for _, guard in ipairs(guards:within(mount)) do
        local kind = guard.protection == "hidden" and "hide" or "guard"
        steps[#steps + 1] = { kind, guard.path, "", writable = guard.protection == "pinned" }
      end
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
