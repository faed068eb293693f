---Where a sandbox keeps what it writes over read-only files: `overlays/NAME/upper` in its folder.
---A deletion there is a character device 0:0, and a folder that was replaced has the attribute
---user.overlay.opaque.
local fs = require "moonbox.core.fs"
local ids = require "moonbox.host.ids"
local system = require "moonbox.core.system"
local tables = require "moonbox.tables"

local overlays = {}

overlays.ROOT = "root"

local OPEN_FOLDER = tonumber("755", 8)

---Makes a folder that is either absent or has its owner, whenever this is killed.
---@param path string
---@param owner? moonbox.NativeUser Default: the sandbox's root.
---@return string
function overlays.ensureFolder(path, owner)
  if not fs.stat(path) then
    fs.makeDir(path .. ".new")
    ids.give(path .. ".new", owner or ids.ROOT, OPEN_FOLDER)
    fs.rename(path .. ".new", path)
  end
  return path
end

---Adds the steps that mount an overlay beside the sandbox's future root.
---@param staging table[]
---@param spec moonbox.SandboxSpec
---@param overlay { name: string, lower: string, at: string, owner?: moonbox.NativeUser }
function overlays.stage(staging, spec, overlay)
  local folder =
    overlays.ensureFolder(overlays.ensureFolder(spec.directory .. "/overlays") .. "/" .. overlay.name)
  -- `volatile` spares a throwaway the flush of the whole disk that ends an overlay, and spoils its
  -- work folder for any later mount.
  local work = spec.throwaway and "work-" .. system.randomHex(8) or "work"
  overlays.ensureFolder(folder .. "/upper", overlay.owner)
  overlays.ensureFolder(folder .. "/" .. work)
  local options = ("lowerdir=%s,upperdir=%s/upper,workdir=%s/%s,userxattr,index=off%s"):format(
    overlay.lower,
    overlay.name,
    overlay.name,
    work,
    spec.throwaway and ",volatile" or ""
  )
  staging[#staging + 1] = { "bind", "/" .. overlay.name, folder, writable = true }
  staging[#staging + 1] = { "mount", "/" .. overlay.at, "overlay", options, writable = true }
end

---Removes the folders of a sandbox with overlays, whose files the core may have no right to remove.
---@param folder string
function overlays.clear(folder)
  local rights = require "moonbox.host.rights"
  for _, name in ipairs(fs.list(folder) or {}) do
    if name ~= "overlays" and fs.stat(folder .. "/" .. name).type == "directory" then
      rights.remove(folder .. "/" .. name)
    end
  end
  rights.remove(folder .. "/overlays") -- last, so that a second try gets here
end

---A sandbox's overlays.
---@param spec moonbox.SandboxSpec
---@return moonbox.FilePlace[]
function overlays.list(spec)
  local layers = require("moonbox.providers.native.image").layersOf(spec.directory)
  local list = { layers and { name = "overlays/root/upper", path = "/", lowers = layers } }
  return tables.append(list, require("moonbox.host.mounts").overlayPlaces(spec, "overlays"))
end

return overlays
