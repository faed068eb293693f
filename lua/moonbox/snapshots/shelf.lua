---A folder for each snapshot or template. It holds `snapshot.json` while it is whole. Without that,
---and with nobody holding its lock, it is debris.
local errors = require "moonbox.errors"
local fs = require "moonbox.core.fs"
local state = require "moonbox.state"
local store = require "moonbox.store"
local system = require "moonbox.core.system"
local tables = require "moonbox.tables"
local tasks = require "moonbox.tasks"

local shelf = {}

local RECORD, REMOVED_RECORD = "/snapshot.json", "/removed.json"

---A snapshot or a template, as a provider gets it.
---@class moonbox.SavedFiles
---@field id string
---@field directory string A folder that is its own, and is removed with it.
---@field data? any What the provider's `snapshot` returned.
---@field kind? "template"|"workspace" Absent for a snapshot.
---@field name? string
---@field sandbox? string
---@field session? string
---@field scope? string
---@field createdAt? integer
---@field temporary? boolean It lasts only while its lock is held.
---@field network? moonbox.NetworkRecord

---@param folder string
---@return moonbox.SavedFiles?
function shelf.read(folder)
  local saved = state.read(folder .. RECORD, "remove its folder")
  if saved then
    saved.id, saved.directory = folder:match "[^/]*$", folder
  end
  return saved
end

---Needs the lock.
---@param provider moonbox.Provider
---@param folder string
local function discard(provider, folder)
  if fs.stat(folder .. RECORD) then
    fs.rename(folder .. RECORD, folder .. REMOVED_RECORD) -- needs no free space
  end
  local id = folder:match "[^/]*$"
  if not id:find "%." then
    if provider.deleteSnapshot then
      local removed = errors.orNil(state.read, folder .. REMOVED_RECORD) or {}
      provider.deleteSnapshot { id = id, directory = folder, data = removed.data }
    end
    -- Whoever reads it by its path now finds nothing, and never a part.
    local aside = folder .. "." .. system.randomHex(8)
    folder = pcall(fs.rename, folder, aside) and aside or folder
  end
  require("moonbox.snapshots.trees").remove(folder)
end

---Can be repeated.
---@param provider moonbox.Provider
---@param folder string
function shelf.remove(provider, folder)
  local lock <close> = store.lock(folder)
  if lock then
    tasks.shielded(discard, provider, folder)
  end
end

---Whether it is debris, unless somebody has its lock.
---@param folder string
---@return boolean
function shelf.isLoose(folder)
  local readable, saved = pcall(shelf.read, folder)
  return readable and (not saved or saved.temporary == true)
end

---Removes the folder if it is debris.
---@param provider moonbox.Provider
---@param folder string
---@return boolean removed
function shelf.sweep(provider, folder)
  local lock <close> = shelf.isLoose(folder) and fs.tryLock(folder)
  if not (lock and shelf.isLoose(folder)) then
    return false
  end
  discard(provider, folder)
  return true
end

---@param provider moonbox.Provider
---@param folder string
---@return moonbox.core.Stream lock
local function claimEmpty(provider, folder)
  while true do
    local lock = store.claim(folder)
    if #assert(fs.list(folder)) == 0 then
      return lock
    end
    local _ <close> = lock
    if shelf.read(folder) then
      errors.raise("already_exists", folder .. " already exists")
    end
    discard(provider, folder)
  end
end

---Has the provider save files. A failure leaves nothing.
---@param provider moonbox.Provider
---@param folder string
---@param facts table Goes into the record.
---@param save fun(saved: moonbox.SavedFiles): any
---@param use? fun(saved: moonbox.SavedFiles) With this, the files are kept only until it returns.
---@return moonbox.SavedFiles
function shelf.add(provider, folder, facts, save, use)
  local _ <close> = claimEmpty(provider, folder)
  local _ <close> = tasks.defer(function(failure)
    if failure or use then
      local ok, problem = pcall(discard, provider, folder)
      if not ok then
        require("moonbox.messages").report(problem)
      end
    end
  end)
  local saved =
    { id = folder:match "[^/]*$", directory = folder, createdAt = system.time(), temporary = use and true }
  facts.createdAt, facts.temporary = saved.createdAt, saved.temporary
  facts.data = save(saved)
  if not use or provider.deleteSnapshot then
    state.write(folder .. RECORD, facts)
  end
  saved = tables.copy(saved, facts)
  if use then
    use(saved)
  end
  return saved
end

return shelf
