---Named folders that sandboxes share, and that outlive them.
local errors = require "moonbox.errors"
local fs = require "moonbox.core.fs"
local ids = require "moonbox.host.ids"
local paths = require "moonbox.paths"
local state = require "moonbox.state"

local volumes = {}

---In a sandbox's folder: the names of the volumes that it last started with, one a line.
local TAKEN = "volumes"
local TRASH = ".removed"

---@return string
local function home()
  return paths.home() .. "/volumes"
end

---@param name string
---@return string
function volumes.folderOf(name)
  if #name > 64 or not name:find "^%w[%w._-]*$" then
    errors.raise(
      "invalid_options",
      ("%q is not a volume's name"):format(name:sub(1, 80)),
      "use up to 64 letters, digits and . _ -, starting with a letter or a digit"
    )
  end
  return home() .. "/" .. name
end

---@return moonbox.core.Stream
local function lock()
  return state.claim(home(), "another caller that changes volumes")
end

---Makes the volumes that are new, for a sandbox that is about to start.
---@param sandboxFolder string
---@param wanted { name: string }[]
function volumes.take(sandboxFolder, wanted)
  local _ <close> = lock()
  local names = ""
  for _, volume in ipairs(wanted) do
    local folder = volumes.folderOf(volume.name)
    if not fs.stat(folder) then
      fs.makeDir(home() .. "/.new")
      ids.give(home() .. "/.new", ids.HOST_USER, tonumber("755", 8))
      fs.rename(home() .. "/.new", folder)
    end
    names = names .. volume.name .. "\n"
  end
  if fs.readFile(sandboxFolder .. "/" .. TAKEN) ~= names then
    require("moonbox.host.fs").writeFile(sandboxFolder .. "/" .. TAKEN, names)
  end
end

---@return table<string, string[]> # The ids of the sandboxes that run, or are starting, with each volume.
local function users()
  local guest = require "moonbox.host.guest"
  local found = {}
  for _, provider in ipairs { "native", "virtual" } do
    local sandboxes = paths.home() .. "/sandboxes/" .. provider
    for _, id in ipairs(fs.list(sandboxes) or {}) do
      local folder = sandboxes .. "/" .. id
      local names = fs.readFile(folder .. "/" .. TAKEN)
      local idle <close> = names and fs.tryLock(guest.jobsFolder(folder))
      for name in (names and (idle == false or guest.isRunning(folder)) and names or ""):gmatch "[^\n]+" do
        found[name] = found[name] or {}
        table.insert(found[name], id)
      end
    end
  end
  return found
end

---@return { name: string, path: string, usedBy: string[] }[]
function volumes.list()
  local names, using, list = fs.list(home()) or {}, users(), {}
  table.sort(names)
  for _, name in ipairs(names) do
    if not name:find "^%." then
      local usedBy = require("moonbox.core.json").array(using[name] or {})
      list[#list + 1] = { name = name, path = home() .. "/" .. name, usedBy = usedBy }
    end
  end
  return list
end

---Removes a volume with all its files. A kill leaves it whole or gone.
---@param name string
function volumes.remove(name)
  local folder, rights = volumes.folderOf(name), require "moonbox.host.rights"
  local _ <close> = lock()
  local trash = home() .. "/" .. TRASH
  rights.remove(trash)
  local using = users()[name]
  if not fs.stat(folder) then
    errors.raise("not_found", "there is no volume " .. name, "`moonbox volume ls` lists them")
  elseif using then
    errors.raise(
      "unavailable",
      ("the volume %s is in use"):format(name),
      "stop the sandbox first: moonbox stop --id " .. using[1]
    )
  end
  fs.rename(folder, trash)
  rights.remove(trash)
end

return volumes
