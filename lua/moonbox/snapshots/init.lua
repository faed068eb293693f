---The snapshots of a provider's sandboxes, by their ids and names.
local errors = require "moonbox.errors"
local fs = require "moonbox.core.fs"
local schema = require "moonbox.schema"
local shelf = require "moonbox.snapshots.shelf"
local system = require "moonbox.core.system"

local snapshots = {}

---@class moonbox.Snapshot
---@field id string
---@field name? string
---@field sandbox string The id of the sandbox that it was taken of.
---@field session? string
---@field createdAt integer

local ID_DIGITS = 20
local ID = "^snap%-" .. ("%x"):rep(ID_DIGITS) .. "$"

---@param definition moonbox.Definition
---@param id? string
---@return string
function snapshots.folder(definition, id)
  return definition.directory .. "/.snapshots" .. (id and "/" .. id or "")
end

---A name's id follows from the name, so that no two snapshots of a sandbox can share one.
---@param sandboxId string
---@param name? string
---@return string
function snapshots.idFor(sandboxId, name)
  return "snap-"
    .. (name and system.sha256(sandboxId .. "\0" .. name):sub(1, ID_DIGITS) or system.randomHex(ID_DIGITS))
end

---@param text string
---@return boolean
function snapshots.isId(text)
  return text:find(ID) ~= nil
end

---@param name any
function snapshots.checkName(name)
  require("moonbox.identity").checkName(name, "cannot be a snapshot's name", ID)
end

---@param saved moonbox.SavedFiles
---@return moonbox.Snapshot
function snapshots.describe(saved)
  return {
    id = saved.id,
    name = saved.name,
    sandbox = saved.sandbox,
    session = saved.session,
    createdAt = saved.createdAt,
  }
end

---@param wanted string|moonbox.Snapshot
---@param sandboxId? string Whose names count.
---@return string? id
---@return string shown
local function idOf(wanted, sandboxId)
  local text = type(wanted) == "table" and wanted.id or wanted
  schema.check(text, schema.text, { subject = "the snapshot" })
  ---@cast text string
  return text:find(ID) and text or sandboxId and snapshots.idFor(sandboxId, text), text
end

---@param definition moonbox.Definition
---@param wanted string|moonbox.Snapshot
---@param sandboxId? string Whose names count.
---@return moonbox.SavedFiles
function snapshots.find(definition, wanted, sandboxId)
  local id, shown = idOf(wanted, sandboxId)
  local saved = id and shelf.read(snapshots.folder(definition, id))
  if not saved or saved.temporary then
    error(
      errors.new("not_found", ("there is no snapshot %q"):format(shown), "`moonbox snapshots` lists them")
    )
  end
  return saved
end

---Can be repeated. Sandboxes that were made from the snapshot keep their files.
---@param definition moonbox.Definition
---@param wanted string|moonbox.Snapshot
---@param sandboxId? string Whose names count.
---@return boolean found
function snapshots.delete(definition, wanted, sandboxId)
  local id = idOf(wanted, sandboxId)
  if not (id and fs.stat(snapshots.folder(definition, id))) then
    return false
  end
  shelf.remove(definition.provider, snapshots.folder(definition, id))
  return true
end

---Oldest first.
---@param definition moonbox.Definition
---@param only? { sandbox?: string, scope?: string }
---@return moonbox.Snapshot[]
function snapshots.list(definition, only)
  local found, key, value = {}, next(only or {})
  for _, id in ipairs(fs.list(snapshots.folder(definition)) or {}) do
    local readable, saved = pcall(shelf.read, snapshots.folder(definition, id))
    if not readable then
      require("moonbox.messages").report(saved)
    elseif saved and not saved.temporary and (not key or saved[key] == value) then
      found[#found + 1] = snapshots.describe(saved)
    end
  end
  table.sort(found, function(a, b)
    return a.createdAt < b.createdAt or a.createdAt == b.createdAt and a.id < b.id
  end)
  return found
end

---Removes what killed callers left half made.
---@param definition moonbox.Definition
---@return string[] ids
function snapshots.collect(definition)
  local removed = {}
  for _, id in ipairs(fs.list(snapshots.folder(definition)) or {}) do
    removed[#removed + 1] = shelf.sweep(definition.provider, snapshots.folder(definition, id)) and id or nil
  end
  return removed
end

return snapshots
