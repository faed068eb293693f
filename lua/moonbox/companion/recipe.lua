---How another process gets the same provider as a definition has.
local json = require "moonbox.core.json"
local registry = require "moonbox.registry"

local recipe = {}

---@param definition moonbox.Definition
---@param withHooks? boolean
---@return table? # Nil for a provider that only this script knows.
function recipe.of(definition, withHooks)
  if not registry.isInstalled(definition.providerName) or (withHooks and definition.loadable) then
    return definition.loadable and { file = definition.file, flags = definition.flags } or nil
  end
  local options = {}
  for key, value in pairs(definition.written) do
    if key ~= "networkPolicy" and key ~= "envs" and pcall(json.encode, value) then
      options[key] = value
    end
  end
  options.directory = options.directory and definition.directory
  return { provider = definition.providerName, options = options }
end

---@param how table
---@return moonbox.Definition
function recipe.follow(how)
  local definition = require "moonbox.definition"
  if how.file then
    return definition.loadFile(how.file, true):_with(how.flags)
  end
  return definition.bare(how.provider, how.options)
end

return recipe
