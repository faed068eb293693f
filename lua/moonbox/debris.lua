---What killed callers have left half made. `gc` clears all of it, and janitors and `rm` do so in passing.
local errors = require "moonbox.errors"
local fs = require "moonbox.core.fs"
local store = require "moonbox.store"

local debris = {}

-- So that a sweep takes no longer on a host with very many sandboxes.
local MOST_LOOKED_AT = 200

-- A definition's own `directory` may also hold folders of the user's, with any file in them.
local GENERATED_ID = "%-" .. ("%x"):rep(20) .. "$"

---A caller that is killed just as it claims or removes a folder leaves it empty.
---@param folder string
local function removeIfEmpty(folder)
  local function isEmpty()
    return #(fs.list(folder) or { "no folder" }) == 0
  end
  local lock <close> = isEmpty() and fs.tryLock(folder)
  if lock and isEmpty() then
    fs.remove(folder)
  end
end

---Removes a sandbox's folder if it is debris.
---@param place moonbox.Place
---@param id string
---@return boolean wasUnfinished
function debris.clearSandbox(place, id)
  local folder = place.directory .. "/" .. id
  local lock <close> = store.isUnfinished(folder) and fs.tryLock(folder)
  if lock and store.isUnfinished(folder) then
    local definition = errors.orNil(require("moonbox.inventory").definitionOf, place)
    if definition then
      require("moonbox.tasks").shielded(require("moonbox.removal").wipe, definition, id, true, true)
    end
    return definition ~= nil
  elseif not store.isWhole(folder) and store.isPrivate(folder) then
    removeIfEmpty(folder)
  end
  return false
end

---What resists is left to `gc`, which says why.
---@param folder string
---@param clear fun(name: string)
local function visitSome(folder, clear)
  local names = errors.orNil(fs.list, folder) or {}
  local first = math.random(0, #names)
  for step = 1, math.min(#names, MOST_LOOKED_AT) do
    errors.orNil(clear, names[(first + step) % #names + 1])
  end
end

---Clears the debris among the definition's sandboxes, snapshots and templates. It leaves alone a
---provider with things off this host, for which another definition may have the right settings.
---@param definition moonbox.Definition
function debris.sweep(definition)
  local provider, directory = definition.provider, definition.directory
  if not provider.capabilities.endsWithCaller then
    return
  end
  local place = { provider = definition.providerName, directory = directory, definition = definition }
  visitSome(directory, function(id)
    if id:sub(1, 1) ~= "." and (store.isPrivate(directory) or id:find(GENERATED_ID)) then
      debris.clearSandbox(place, id)
    end
  end)
  visitSome(directory .. "/.snapshots", function(id)
    require("moonbox.snapshots.shelf").sweep(provider, directory .. "/.snapshots/" .. id)
  end)
  visitSome(directory .. "/.templates", function(name)
    require("moonbox.templates").sweep(provider, directory .. "/.templates/" .. name)
  end)
end

return debris
