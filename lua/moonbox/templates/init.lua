---Templates: the files that `workspace` and `bootstrap` give each new sandbox.
---
---Those that differ only in the workspace's contents are a family. It has a folder, whose lock is
---held to build one, with the stored copy of the workspace.
local errors = require "moonbox.errors"
local fs = require "moonbox.core.fs"
local identity = require "moonbox.identity"
local shelf = require "moonbox.snapshots.shelf"
local state = require "moonbox.state"
local store = require "moonbox.store"
local system = require "moonbox.core.system"
local tasks = require "moonbox.tasks"
local workspaces = require "moonbox.templates.workspace"

local templates = {}

local KEY_DIGITS = 20
local KEPT_IN_A_FAMILY = 4
local WORKSPACE = "workspace"

---@param definition moonbox.Definition
---@return string
local function root(definition)
  return definition.directory .. "/.templates"
end

---@param definition moonbox.Definition
---@return string?
local function revalidationKey(definition)
  local key = definition.fields.revalidationKey
  if type(key) ~= "function" then
    return key
  end
  local ok, result = tasks.try(key)
  if errors.is(result) and not ok then
    error(result)
  elseif not ok or type(result) ~= "string" then
    errors.raise(
      "invalid_options",
      ok and "revalidationKey must return a string, not a " .. type(result)
        or "revalidationKey failed: " .. tostring(result)
    )
  end
  return result
end

---@param definition moonbox.Definition
---@param source? string
---@return string
local function familyOf(definition, source)
  local options, provider, bootstrap = definition.options, definition.provider, definition.fields.bootstrap
  local facts = {
    scope = definition.scope,
    workspace = source,
    bootstrap = bootstrap and require "moonbox.templates.fingerprint"(bootstrap),
    envs = bootstrap and definition.written.envs,
    revalidationKey = revalidationKey(definition),
    image = provider.imageId and provider.imageId(definition) or options.image,
    user = options.user,
    fixed = {},
  }
  for _, key in ipairs(provider.fixedOptions or {}) do
    facts.fixed[key] = options[key]
  end
  return root(definition) .. "/" .. system.sha256(identity.canonical(facts)):sub(1, KEY_DIGITS)
end

---@param family string
---@param digest string
---@return string
local function folderOf(family, digest)
  return family .. "/tpl-" .. system.sha256(family:match "[^/]*$" .. digest):sub(1, KEY_DIGITS)
end

---The whole templates of a family, newest first. Needs its lock, and removes all debris in it.
---@param provider moonbox.Provider
---@param family string
---@return moonbox.SavedFiles[]
local function members(provider, family)
  local found = {}
  for _, name in ipairs(fs.list(family) or {}) do
    if name:find "^tpl%-" and not shelf.sweep(provider, family .. "/" .. name) then
      found[#found + 1] = errors.orNil(shelf.read, family .. "/" .. name)
        or { id = name, directory = family .. "/" .. name, createdAt = 0 }
    end
  end
  table.sort(found, function(a, b)
    return a.createdAt > b.createdAt
  end)
  return found
end

---Needs the lock.
---@param family string
local function removeFamily(family)
  fs.remove(family .. "/" .. WORKSPACE .. "/manifest") -- first, so that no part passes for the whole
  fs.remove(family)
end

---@param definition moonbox.Definition
---@param family string
---@param source? string
---@return moonbox.SavedFiles
local function findOrBuild(definition, family, source)
  local provider, stored = definition.provider, family .. "/" .. WORKSPACE
  local _ <close> = state.claim(family, "another caller that builds the template")
  local _ <close> = tasks.defer(function()
    local all = members(provider, family)
    for index = KEPT_IN_A_FAMILY + 1, #all do
      shelf.remove(provider, all[index].directory)
    end
    if #all == 0 then
      removeFamily(family)
    end
  end)
  local folder = folderOf(family, source and workspaces.refresh(definition, source, stored) or "")
  return shelf.read(folder) or require "moonbox.templates.build"(definition, folder, source and stored)
end

---The definition's template, which is built if need be.
---@param definition moonbox.Definition
---@return moonbox.SavedFiles
function templates.obtain(definition)
  local source = workspaces.of(definition)
  local family = familyOf(definition, source)
  local digest = source and workspaces.check(definition, source, family .. "/" .. WORKSPACE)
    or not source and ""
  return digest and shelf.read(folderOf(family, digest)) or findOrBuild(definition, family, source)
end

---Has the provider make a new sandbox from the template. One that is damaged, or is collected just
---then, is built again.
---@param sandbox moonbox.Sandbox
---@param make fun(sandbox: moonbox.Sandbox, saved: moonbox.SavedFiles)
function templates.instantiate(sandbox, make)
  local definition = sandbox._definition
  local template = templates.obtain(definition)
  local ok, failure = tasks.try(make, sandbox, template)
  if not ok then
    local isDamaged = errors.is(failure) and failure.reason == "DAMAGED"
    if errors.is(failure, "cancelled") or not (isDamaged or not shelf.read(template.directory)) then
      error(failure, 0)
    end
    shelf.remove(definition.provider, template.directory)
    definition.provider.destroy(sandbox.id)
    require("moonbox.snapshots.trees").remove(sandbox._folder .. "/incoming")
    store.clear(sandbox._folder)
    template = templates.obtain(definition)
    make(sandbox, template)
  end
  sandbox._record.template = template.id
end

---Removes the definition's templates, which the sandboxes that were made from them do not need.
---@param definition moonbox.Definition
function templates.forget(definition)
  local family = familyOf(definition, workspaces.of(definition))
  local lock <close> = state.lock(family)
  if lock then
    for _, template in ipairs(members(definition.provider, family)) do
      shelf.remove(definition.provider, template.directory)
    end
    removeFamily(family)
  end
end

---Removes what a killed build has left of a family. One with nothing to remove is not even locked.
---@param provider moonbox.Provider
---@param family string
function templates.sweep(provider, family)
  local whole, loose = 0, 0
  for _, name in ipairs(fs.list(family) or {}) do
    if name:find "^tpl%-" and shelf.isLoose(family .. "/" .. name) then
      loose = loose + 1
    elseif name:find "^tpl%-" then
      whole = whole + 1
    end
  end
  local lock <close> = (loose > 0 or whole == 0) and fs.tryLock(family)
  if lock and #members(provider, family) == 0 then
    removeFamily(family)
  end
end

---@param definition moonbox.Definition
---@return table<string, true>
local function inUse(definition)
  local used = {}
  for _, id in ipairs(fs.list(definition.directory) or {}) do
    local record = errors.orNil(store.read, definition:_folderOf(id))
    if record and record.template then
      used[record.template] = true
    end
  end
  return used
end

---Removes, with their spares, the templates that no existing sandbox was made from.
---@param definition moonbox.Definition
---@return string[] ids
function templates.collect(definition)
  local removed, families = {}, fs.list(root(definition)) or {}
  local used = #families > 0 and inUse(definition) or {}
  for _, name in ipairs(families) do
    local family = root(definition) .. "/" .. name
    local lock <close> = fs.tryLock(family)
    local isEmpty = lock
    for _, template in ipairs(lock and members(definition.provider, family) or {}) do
      if used[template.id] then
        isEmpty = false
      else
        shelf.remove(definition.provider, template.directory)
        removed[#removed + 1] = template.id
      end
    end
    if isEmpty then
      removeFamily(family)
    end
  end
  return removed
end

return templates
