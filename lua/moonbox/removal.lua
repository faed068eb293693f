---Removes sandboxes, under the lock on their folders.
local store = require "moonbox.store"
local tasks = require "moonbox.tasks"

local removal = {}

---Needs the lock.
---@param definition moonbox.Definition
---@param id string
---@param isDebris? boolean Only what this machine left unfinished is meant.
---@param mayBeSession? boolean Its session's flags go too.
function removal.wipe(definition, id, isDebris, mayBeSession)
  local folder, provider = definition:_folderOf(id), definition.provider
  store.markUnfinished(folder)
  if not (isDebris and provider.records) or require("moonbox.records").isOursToClear(definition, id) then
    provider.destroy(id)
  end
  if mayBeSession then -- once the folder is gone, the flags may be those of its next maker
    require("moonbox.sessions").forget(id)
  end
  store.remove(folder)
end

---Removes a sandbox, whole or not, without calling its hooks. Can be repeated.
---@param definition moonbox.Definition
---@param id string
---@param lock? moonbox.core.Stream The folder's lock, where the caller has it.
function removal.destroy(definition, id, lock)
  local folder = definition:_folderOf(id)
  local held <close> = lock or store.lock(folder)
  if not held then
    return definition.provider.destroy(id)
  end
  if not lock then
    store.requireOurs(folder)
  end
  local isThrowaway = lock ~= nil and not store.isWhole(folder)
  tasks.shielded(removal.wipe, definition, id, isThrowaway, not isThrowaway)
end

return removal
