---A spare is a copy of a template that is made ahead of need, so that a new sandbox only renames it.
local fs = require "moonbox.core.fs"

local spares = {}

-- A template that weighs less is copied in about the time that it takes to order a spare.
local WORTH_A_SPARE = 200
-- The sandbox whose start has ordered the spare goes first.
local HEAD_START_MS = 50
local PREFIX, UNFINISHED = "spare-", "/spare.tmp"

---A crash of the machine may have emptied a spare's files, so one from another boot is never used.
---@param template moonbox.SavedFiles
---@return string
function spares.path(template)
  local boot = fs.readFile "/proc/sys/kernel/random/boot_id" or ""
  return template.directory .. "/" .. PREFIX .. boot:sub(1, 8)
end

---@param template moonbox.SavedFiles
---@param path string
---@return boolean taken
function spares.take(template, path)
  return (pcall(fs.rename, spares.path(template), path))
end

---Has a process that nobody waits for make the next spare.
---@param template moonbox.SavedFiles
function spares.order(template)
  if template.data.weight >= WORTH_A_SPARE then
    local argv = { require("moonbox.core.system").executable(), "restock", template.directory }
    pcall(require("moonbox.core.child").spawn, { argv = argv, cwd = "/", streams = { false, false, false } })
  end
end

---Needs the template's lock.
---@param folder string
---@param kept? string
function spares.drop(folder, kept)
  local trees = require "moonbox.snapshots.trees"
  trees.remove(folder .. UNFINISHED)
  for _, name in ipairs(fs.list(folder) or {}) do
    local path = folder .. "/" .. name
    if name:sub(1, #PREFIX) == PREFIX and path ~= kept and pcall(fs.rename, path, folder .. UNFINISHED) then
      trees.remove(folder .. UNFINISHED)
    end
  end
end

---Makes the template's spare, and removes those of the templates that it has superseded.
---@param folder string
function spares.restock(folder)
  require("moonbox.core.task").sleep(HEAD_START_MS)
  local _ <close> = require("moonbox.state").lock(folder)
  local template = require("moonbox.snapshots.shelf").read(folder)
  if not template then
    return
  end
  local family = require("moonbox.paths").split(folder)
  for _, name in ipairs(fs.list(family) or {}) do
    local lock <close> = name:find "^tpl%-" and fs.tryLock(family .. "/" .. name) or nil
    if lock then
      spares.drop(family .. "/" .. name)
    end
  end
  local path = spares.path(template)
  local _ <close> = require("moonbox.tasks").defer(function()
    spares.drop(folder, path)
  end)
  if not fs.stat(path) then
    require("moonbox.snapshots.folders").unpack(template, folder .. UNFINISHED, { background = true })
    fs.rename(folder .. UNFINISHED, path)
  end
end

return spares
