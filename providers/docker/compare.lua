---Compares two images. The engine cannot, so the top folders that may differ come to this host.
local changes = require "moonbox.snapshots.changes"
local containers = require "moonbox.providers.docker.containers"
local fs = require "moonbox.core.fs"
local layout = require "moonbox.providers.docker.layout"
local trees = require "moonbox.snapshots.trees"

---What the engine or the guest has put there, and not the sandbox.
-- stylua: ignore
local furniture = {
  [layout.DELIVERY] = true, [layout.STATE] = true, ["/dev"] = true, ["/proc"] = true, ["/sys"] = true,
  ["/run"] = true, ["/run/moonbox"] = true, ["/run/.containerenv"] = true, ["/workspace"] = true,
  ["/etc/hosts"] = true, ["/etc/hostname"] = true, ["/etc/resolv.conf"] = true, ["/etc/mtab"] = true,
}

---@param engine moonbox.docker.Engine
---@param id string
---@param image string
---@param tops string[]
---@param folder string
local function download(engine, id, image, tops, folder)
  local source <close>, seen = containers.borrow(engine, id, image), {}
  fs.makeDir(folder .. "/files/workspace")
  for _, top in ipairs(tops) do
    local request =
      { path = "/containers/" .. source.id .. "/archive", query = { path = top }, tolerate = { 404 } }
    local tar <close> = not seen[top] and engine:send("open", request) or nil
    seen[top] = true
    if tar then
      local file <close> = fs.open(folder .. "/part.tar", "w")
      for chunk in tar:chunks() do
        file:write(chunk)
      end
      require("moonbox.extension.archive").unpack(folder .. "/part.tar", folder .. "/files", {})
    end
  end
  fs.remove(folder .. "/part.tar")
end

---@param engine moonbox.docker.Engine
---@param id string
---@param spec moonbox.SandboxSpec
---@param sides { before: string, now: string, tops: string[] }
---@param options { patch?: boolean, prefix?: string, source?: string }
---@return moonbox.Change[]|string
return function(engine, id, spec, sides, options)
  local scratch, purpose = spec.directory .. "/comparing", "cannot compare the sandbox's files"
  trees.remove(scratch)
  local _ <close> = require("moonbox.tasks").defer(function()
    trees.remove(scratch)
  end)
  for _, side in ipairs { "before", "now" } do
    download(
      engine,
      id,
      sides[side],
      options.patch and { "/workspace" } or sides.tops,
      scratch .. "/" .. side
    )
  end
  local within, name, store =
    options.patch and "/files" or "", options.patch and "workspace" or "files", scratch .. "/store"
  trees.run { "save", store, scratch .. "/before" .. within, name, output = store, purpose = purpose }
  local records = trees.run {
    options.patch and "patch" or "compare",
    store,
    scratch .. "/now" .. within,
    name,
    options = { { "host", options.patch and options.source or false } },
    purpose = purpose,
  }
  if options.patch then
    return changes.patch(records, options.prefix or "")
  end
  local list = {}
  for _, change in ipairs(changes.list(records, { { name = "files", path = "/" } })) do
    list[#list + 1] = not furniture[change.path] and change or nil
  end
  return changes.withoutMountPoints(list, spec.options)
end
