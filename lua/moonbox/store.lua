---One folder per sandbox. It holds `sandbox.json` while the sandbox is whole, and `unfinished`
---while it is being made or removed. What is unfinished, with nobody holding its lock, is debris.
local errors = require "moonbox.errors"
local fs = require "moonbox.core.fs"
local state = require "moonbox.state"

local store = {}

---In a sandbox's folder, the link that pins the image of its root.
store.IMAGE_PIN = "/overlays/image"

---Every field may be absent, so that `{}` mends a damaged record.
---@class moonbox.Record
---@field format? integer
---@field session? string
---@field scope? string
---@field definition? string The file that made it.
---@field hooks? table<string, true> Which of onResume and onDestroy that file had when last seen.
---@field calls? true That file had functions for the sandbox to call.
---@field createdAt? integer
---@field ports? integer[]
---@field network? table
---@field template? string The id of the template that it was made from.
---@field paused? boolean Its provider has paused it, and has to resume it before its next use.
---@field options? table<string, any> What it last started with; see `moonbox.resources`.
---@field hosted? { claim: string, key?: string } Which sandbox of a hosted service it is about.
---@field expiration? moonbox.Expiration
---@field lease? moonbox.serve.SharedLease
---@field unenforced? boolean It last ran where its provider could not enforce the policy.
---@field settingUp? moonbox.SettingUp Only where the provider keeps the record.

local RECORD, MARKER = "sandbox.json", "unfinished"

local fieldTypes = {
  session = "string",
  scope = "string",
  definition = "string",
  hooks = "table",
  createdAt = "number",
  ports = "table",
  network = "table",
  options = "table",
  expiration = "table",
}

---@param folder string
---@return string
local function repairHint(folder)
  return ("its files are safe in %s. Write {} into %s to go on with them, or remove it all with `moonbox rm --id %s`"):format(
    folder,
    RECORD,
    folder:match "[^/]*$"
  )
end

---@param folder string
---@return moonbox.Record?
function store.read(folder)
  local path = folder .. "/" .. RECORD
  local record = state.read(path, repairHint(folder))
  for key, value in pairs(record or {}) do
    if fieldTypes[key] and type(value) ~= fieldTypes[key] then
      errors.raise(
        "io_failed",
        ("the state file %s is damaged: %s is no %s"):format(path, key, fieldTypes[key]),
        repairHint(folder)
      )
    end
  end
  return record
end

---@param folder string
---@param record moonbox.Record
function store.write(folder, record)
  state.write(folder .. "/" .. RECORD, record)
end

---@param folder string
---@return boolean
function store.isWhole(folder)
  return fs.stat(folder .. "/" .. RECORD) ~= nil
end

---@param folder string
---@return boolean
function store.isUnfinished(folder)
  return fs.stat(folder .. "/" .. MARKER) ~= nil and not store.isWhole(folder)
end

---@param folder string
---@return string
local function rivalFor(folder)
  return "another caller that sets up or removes " .. folder:match "[^/]*$"
end

---@param folder string
---@return moonbox.core.Stream? # Nil where there is no such folder.
function store.lock(folder)
  return state.lock(folder, rivalFor(folder))
end

---Makes the folder if need be, and waits for its lock.
---@param folder string
---@return moonbox.core.Stream
function store.claim(folder)
  return state.claim(folder, rivalFor(folder))
end

---Whether the folder holds files, but neither a record nor a marker.
---@param folder string
---@return boolean
function store.lacksRecord(folder)
  local names = fs.list(folder) or {}
  for _, name in ipairs(names) do
    if name == RECORD or name == MARKER then
      return false
    end
  end
  return #names > 0
end

---A definition's own `directory` may also hold folders of the user's.
---@param folder string
---@return boolean
function store.isPrivate(folder)
  local paths = require "moonbox.paths"
  return paths.isInside(folder, paths.home())
end

---@param folder string
function store.requireOurs(folder)
  if not store.isPrivate(folder) and store.lacksRecord(folder) then
    errors.raise(
      "io_failed",
      ("%s has no %s, so it may be no sandbox"):format(folder, RECORD),
      ("if it is one, write {} into %s"):format(RECORD)
    )
  end
end

---Refuses a folder that holds files but has lost its record: making it anew would delete them.
---@param folder string
function store.requireEmpty(folder)
  if #(fs.list(folder) or {}) > 0 then
    store.requireOurs(folder)
    errors.raise("io_failed", ("the state file %s/%s is missing"):format(folder, RECORD), repairHint(folder))
  end
end

---@param folder string
function store.markUnfinished(folder)
  if store.isWhole(folder) then
    fs.rename(folder .. "/" .. RECORD, folder .. "/" .. MARKER) -- needs no free space
  else
    fs.open(folder .. "/" .. MARKER, "w"):close()
  end
end

---@param folder string
---@param record moonbox.Record
function store.markWhole(folder, record)
  store.write(folder, record)
  fs.remove(folder .. "/" .. MARKER)
end

---Removes all but the marker.
---@param folder string
function store.clear(folder)
  for _, name in ipairs(fs.list(folder) or {}) do
    if name ~= MARKER then
      fs.remove(folder .. "/" .. name)
    end
  end
end

---@param folder string
function store.remove(folder)
  store.clear(folder)
  fs.remove(folder .. "/" .. MARKER)
  fs.remove(folder)
end

return store
