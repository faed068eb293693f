---Turns the options `mounts` and `volumes` into steps for machine.c.
local fs = require "moonbox.core.fs"
local host = require "moonbox.host.mounts"
local system = require "moonbox.core.system"

local mounts = {}

---Not `overlays`, whose files snapshots reach through a user namespace.
local STORES = "layers"

---@param spec moonbox.SandboxSpec
---@return moonbox.FilePlace[]
function mounts.places(spec)
  return host.overlayPlaces(spec, STORES)
end

---Root works in a mount as its owner, who must then own the store too.
---@param store string
---@param mount moonbox.HostMount
local function prepareStore(store, mount)
  fs.remove(store .. "/work") -- the drafts of processes that were killed
  for _, name in ipairs { "/upper", "/work" } do
    fs.makeDir(store .. name)
    if system.ids() == 0 then
      fs.setAttributes(store .. name, { owner = mount.info.uid })
    end
  end
end

---@param add fun(...: string)
---@param spec moonbox.SandboxSpec
---@param folder string The sandbox's, with no link in it.
function mounts.addSteps(add, spec, folder)
  local list = host.list(spec)
  local guards = host.guards(list, false)
  if spec.options.volumes then
    require("moonbox.host.volumes").take(spec.directory, spec.options.volumes)
  end
  for _, mount in ipairs(list) do
    if mount.isLua then
      add("lua", mount.point, mount.mode)
    elseif mount.mode == "overlay" then
      local store = ("%s/%s/%s"):format(folder, STORES, host.overlayName(mount.point))
      prepareStore(store, mount)
      add("overlay", mount.point, mount.source, store)
    else
      add(mount.mode, mount.point, fs.realPath(mount.source) or mount.source)
    end
    for _, guard in ipairs(mount.written and guards:within(mount) or {}) do
      add(guard.protection, guard.path)
    end
  end
end

return mounts
