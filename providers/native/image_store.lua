---The images of this machine, in MOONBOX_HOME/images:
---
---    names/KEY.json          what a name last stood for
---    records/ID.json         an image's layers and settings
---    layers/OWNERS/DIGEST/   a layer, unpacked; OWNERS says how its ids are mapped
---    layers/facts/DIGEST     its size, and whether it hides all below it
---    incoming/KEY/           a pull under way, which holds this folder's lock
---
---Each appears in one step, after all that it refers to.
local errors = require "moonbox.errors"
local fs = require "moonbox.core.fs"
local paths = require "moonbox.paths"
local state = require "moonbox.state"

local store = {}

---@class moonbox.ImageRecord
---@field id string
---@field layers string[] The top one first.
---@field env string[]
---@field user? string
---@field size integer

---@param path string
---@return string
function store.path(path)
  return paths.home() .. "/images/" .. path
end

---Keeps `collect` from taking what the holder is about to use.
---@return moonbox.core.Stream
function store.lock()
  return state.claim(store.path "", "`moonbox gc`")
end

---@param path string
---@return table?
local function read(path)
  return state.read(store.path(path), "delete it, and `moonbox image pull` the image again")
end

---@param id string
---@return moonbox.ImageRecord?
function store.record(id)
  return read("records/" .. id .. ".json")
end

---@param key string
---@return { name: string, id: string, stamp?: string, pulledAt: integer }?
function store.name(key)
  return read("names/" .. key .. ".json")
end

---@param record moonbox.ImageRecord
---@param owners string
---@return string[]? # The folders, top first. Nil where one is missing.
function store.layers(record, owners)
  local folders = {}
  for index, digest in ipairs(record.layers) do
    folders[index] = store.path("layers/" .. owners .. "/" .. digest)
    if not fs.stat(folders[index]) then
      return nil
    end
  end
  return folders
end

---@param folder string
---@return string[]
local function namesIn(folder)
  return errors.orNil(fs.list, folder) or {}
end

---@param folder string
---@return string[] # Without ".json".
local function keysIn(folder)
  local keys = {}
  for _, name in ipairs(namesIn(store.path(folder))) do
    keys[#keys + 1] = name:match "^(%x+)%.json$"
  end
  table.sort(keys)
  return keys
end

---How many sandboxes, templates and snapshots use each image. The last two lie in hidden folders.
---@return table<string, integer>
local function uses()
  local counts = {}
  local function look(folder, depth)
    local pin = errors.orNil(fs.stat, folder .. require("moonbox.store").IMAGE_PIN)
    local id = pin and pin.target and pin.target:match "^%x+"
    if id then
      counts[id] = (counts[id] or 0) + 1
    end
    for _, name in ipairs(not id and depth > 0 and namesIn(folder) or {}) do
      look(folder .. "/" .. name, depth - 1)
    end
  end
  local sandboxes = paths.home() .. "/sandboxes/native"
  for _, name in ipairs(fs.list(sandboxes) or {}) do
    look(sandboxes .. "/" .. name, name:find "^%." and 3 or 0)
  end
  return counts
end

---@return { name: string, id: string, size: integer, pulledAt: integer, uses: integer }[]
function store.list()
  local list, counts = {}, uses()
  for _, key in ipairs(keysIn "names") do
    local name = store.name(key)
    local record = name and store.record(name.id)
    if name and record then
      list[#list + 1] = {
        name = name.name,
        id = name.id,
        size = record.size,
        pulledAt = name.pulledAt,
        uses = counts[name.id] or 0,
      }
    end
  end
  table.sort(list, function(a, b)
    return a.name < b.name
  end)
  return list
end

---Removes what killed pulls have left.
---@return boolean # Whether one is under way.
local function sweepIncoming()
  local busy = false
  for _, key in ipairs(namesIn(store.path "incoming")) do
    local lock <close> = fs.tryLock(store.path("incoming/" .. key))
    busy = busy or lock == false
    if lock then
      require("moonbox.host.rights").remove(store.path("incoming/" .. key))
    end
  end
  return busy
end

---Needs the lock. A layer is only given a hidden name, which takes one step and no free space.
---@return string[]
local function discardUnused()
  local counts, needed, removed = uses(), {}, {}
  for _, key in ipairs(keysIn "names") do
    local name = errors.orNil(store.name, key)
    if not (name and counts[name.id]) then
      fs.remove(store.path("names/" .. key .. ".json"))
    end
  end
  for _, id in ipairs(keysIn "records") do
    for _, digest in ipairs(counts[id] and (store.record(id) or {}).layers or {}) do
      needed[digest] = true
    end
    if not counts[id] then
      fs.remove(store.path("records/" .. id .. ".json"))
    end
  end
  for _, owners in ipairs(namesIn(store.path "layers")) do
    for _, digest in ipairs(namesIn(store.path("layers/" .. owners))) do
      if not needed[digest] and not digest:find "^%." then
        fs.rename(
          store.path("layers/" .. owners .. "/" .. digest),
          store.path("layers/" .. owners .. "/." .. require("moonbox.core.system").randomHex(16))
        )
        removed[#removed + 1] = owners == "facts" and "sha256:" .. digest or nil
      end
    end
  end
  return removed
end

---Removes the images and layers that nothing uses. During a pull, which may count on any, all stay.
---@return string[] # The digests of the layers that went.
function store.collect()
  if not fs.stat(store.path "") then
    return {}
  end
  local _ <close> = store.lock()
  if sweepIncoming() then
    return {}
  end
  local removed, folders = discardUnused(), { "names", "records" }
  for _, owners in ipairs(namesIn(store.path "layers")) do
    folders[#folders + 1] = "layers/" .. owners
  end
  for _, folder in ipairs(folders) do
    for _, name in ipairs(namesIn(store.path(folder))) do
      if name:find "^%." then -- discarded, or half written
        require("moonbox.host.rights").remove(store.path(folder .. "/" .. name))
      end
    end
  end
  return removed
end

return store
