---Fits a plan to an image, mounts and volumes. A plain sandbox never loads this.
local ids = require "moonbox.host.ids"
local tables = require "moonbox.tables"

local layout = {}

---@param made table The plan, with the steps of a root that is an empty tmpfs.
---@param spec moonbox.SandboxSpec
---@param image? moonbox.PinnedImage
function layout.arrange(made, spec, image)
  local staging, options = {}, spec.options
  if image then
    require("moonbox.providers.native.image").addTo(made, staging, spec, image)
  end
  if options.mounts or options.volumes then
    local asRoot = options.user == "root" or options.user == "0"
    local user = image and image.user or asRoot and ids.ROOT or ids.HOST_USER
    require("moonbox.providers.native.mounts").addTo(made, staging, spec, user)
  end
  if staging[1] then
    if not image then
      staging[#staging + 1] = { "mount", "/merged", "tmpfs", "mode=755", writable = true }
    end
    staging[#staging + 1] = { "enter", "/merged", "" }
    made.steps = tables.append(staging, made.steps)
  end
end

return layout
