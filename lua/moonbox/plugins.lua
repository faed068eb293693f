---Finds and runs the files in plugin folders.
local errors = require "moonbox.errors"
local fs = require "moonbox.core.fs"
local paths = require "moonbox.paths"
local registry = require "moonbox.registry"
local source = require "moonbox.source"

local plugins = {}

---The working directory is never among them: plugins run with full trust.
---@return string[]
local function pluginFolders()
  local folders = {}
  for folder in (paths.variable "MOONBOX_PLUGIN_PATH" or ""):gmatch "[^:]+" do
    folders[#folders + 1] = paths.resolve(folder)
  end
  local configuration = paths.xdg("XDG_CONFIG_HOME", ".config")
  folders[#folders + 1] = configuration and configuration .. "/providers"
  return folders
end

---@type string[]?
local failures

---Runs each file once. Of two that register a name, the earlier folder's wins.
---@return string[] failures
function plugins.load()
  if failures then
    return failures
  end
  failures = {}
  local guard = source.guard
  source.guard = nil
  for _, folder in ipairs(pluginFolders()) do
    local names = fs.list(folder) or {}
    table.sort(names)
    for _, name in ipairs(names) do
      if name:find "^[^.].*%.lua$" then
        local path = folder .. "/" .. name
        local ok, failure = registry.install(function()
          source.compile(path, source.environment(folder))()
        end)
        failures[#failures + 1] = not ok and ("the plugin %s failed to load: %s"):format(path, failure) or nil
      end
    end
  end
  source.guard = guard
  return failures
end

---@param name string A provider that nothing has registered.
---@param known string[]
---@return moonbox.Error
function plugins.whyMissing(name, known)
  for _, failure in ipairs(plugins.load()) do
    if failure:lower():find("/" .. name .. ".lua failed to load", 1, true) then
      return errors.new("provider_misconfigured", failure)
    end
  end
  local nearest, cost = require("moonbox.diagnose").nearest(name, known)
  return errors.new(
    "provider_misconfigured",
    ('there is no provider "%s"'):format(name)
      .. (cost <= 2 and ('; did you mean "%s"?'):format(nearest) or ""),
    table.concat({ "the providers are " .. table.concat(known, ", "), table.unpack(plugins.load()) }, "\n  ")
  )
end

return plugins
