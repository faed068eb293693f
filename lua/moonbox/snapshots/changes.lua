---Turns the differences that moonbox-tree finds into a list or a patch.
local fs = require "moonbox.core.fs"

local changes = {}

---@class moonbox.Change
---@field path string
---@field change "added"|"modified"|"deleted"
---@field type "file"|"directory"|"symlink"|"other" What it is now, or was before it was deleted.

local TYPE_BITS, OWNER_RUNS = 0xF000, 0x40
local OLD_HIDES, NEW_HIDES = 1, 2
local types = { [0x8000] = "file", [0x4000] = "directory", [0xA000] = "symlink" }

---@param mode integer
---@return string? # Nil for no file.
local function typeOf(mode)
  return mode ~= 0 and (types[mode & TYPE_BITS] or "other") or nil
end

---What an overlay has below a path. It follows no link.
---@param lowers string[]
---@param path string Starts with a slash.
---@param known table<string, string|false> Types by the paths that it has looked at. Has the key
---`closed` once it could not look.
---@return string?
local function typeBelow(lowers, path, known)
  for _, lower in ipairs(lowers) do
    ---@type string, string?
    local prefix, found = lower, "directory"
    for part in path:gmatch "/[^/]+" do
      prefix = prefix .. part
      if found == "directory" and known[prefix] == nil then
        local ok, info = pcall(fs.stat, prefix)
        known[prefix] = ok and info and info.type or false
        known.closed = known.closed or not ok and prefix
      end
      found = found == "directory" and known[prefix] or nil
      if not found then
        break
      end
    end
    if found then
      return found ~= "other" and found or nil -- a layer marks a deletion with a device
    end
  end
end

---@param places moonbox.FilePlace[]
---@param path string In the sandbox's folder.
---@return moonbox.FilePlace?
---@return string rest
local function locate(places, path)
  for _, place in ipairs(places) do
    if path:sub(2, #place.name + 2) == place.name .. "/" then
      return place, path:sub(#place.name + 2)
    end
  end
  return nil, path
end

---@param records string
---@param places moonbox.FilePlace[]
---@return moonbox.Change[] list Sorted by path.
---@return boolean unsure A folder below an overlay was closed to this process.
function changes.list(records, places)
  local list, known, position = {}, {}, 1
  while position <= #records do
    local oldMode, newMode, marks, stored
    oldMode, newMode, marks, stored, position = string.unpack("<I4I4I4s4", records, position)
    local place, rest = locate(places, stored)
    local old, new = typeOf(oldMode), typeOf(newMode)
    if place and place.lowers then
      local below = typeBelow(place.lowers, rest, known)
      local merelyEntered = not old and new == "directory" and below == new and marks & NEW_HIDES == 0
      old = not (old ~= "directory" and marks & OLD_HIDES ~= 0) and (old or below) or nil
      new = not (new ~= "directory" and marks & NEW_HIDES ~= 0) and new or nil
      place = not merelyEntered and place or nil
    end
    if place and (old or new) then
      list[#list + 1] = {
        path = place.path:gsub("/$", "") .. rest,
        change = not old and "added" or not new and "deleted" or "modified",
        type = new or old,
      }
    end
  end
  table.sort(list, function(a, b)
    return a.path < b.path
  end)
  return list, not not known.closed
end

---Leaves out what moonbox itself has made to mount things on.
---@param list moonbox.Change[]
---@param options moonbox.Options
---@return moonbox.Change[]
function changes.withoutMountPoints(list, options)
  local made, kept = {}, {}
  for key, mounts in pairs { mountPoint = options.mounts, mountPath = options.volumes } do
    for _, mount in ipairs(mounts) do
      local path = require("moonbox.paths").normalize(mount[key] --[[@as string]])
      while path ~= "" do
        made[path], path = true, path:match "^(.*)/"
      end
    end
  end
  for _, change in ipairs(list) do
    kept[#kept + 1] = not (change.change == "added" and made[change.path]) and change or nil
  end
  return kept
end

---As git quotes a path that is not plain.
---@param path string
---@return string
local function quote(path)
  local escaped, count = path:gsub('[%c"\\\128-\255]', function(character)
    return ("\\%03o"):format(character:byte())
  end)
  return count > 0 and '"' .. escaped .. '"' or path
end

---@class moonbox.FileVersion
---@field mode string As git writes it.
---@field contents string

---@param mode integer
---@param contents string
---@return moonbox.FileVersion?
local function version(mode, contents)
  local gitMode = typeOf(mode) == "symlink" and "120000" or mode & OWNER_RUNS ~= 0 and "100755" or "100644"
  return mode ~= 0 and { mode = gitMode, contents = contents } or nil
end

---@param path string
---@param old? moonbox.FileVersion
---@param new? moonbox.FileVersion
---@return string
local function filePatch(path, old, new)
  local a, b = quote("a" .. path), quote("b" .. path)
  local lines, sharedMode = { ("diff --git %s %s\n"):format(a, b) }, ""
  if not (old and new) then
    lines[2] = ("%s file mode %s\n"):format(old and "deleted" or "new", assert(old or new).mode)
  elseif old.mode ~= new.mode then
    lines[2] = ("old mode %s\nnew mode %s\n"):format(old.mode, new.mode)
  else
    sharedMode = " " .. new.mode
  end
  if (old and old.contents or "") == (new and new.contents or "") then
    return table.concat(lines)
  end
  local text = require("moonbox.extension.patch").between(old and old.contents, new and new.contents)
  local ids, rest = text:match "\nindex (%x+%.%.%x+)[^\n]*\n()"
  lines[#lines + 1] = ("index %s%s\n"):format(ids, sharedMode)
  local hunks = text:match("^%-%-%- [^\n]*\n[^\n]*\n()", rest)
  if hunks then
    local ending = path:find " " and "\t" or "" -- tells where such a name ends
    lines[#lines + 1] = ("--- %s\n+++ %s\n"):format(
      old and a .. ending or "/dev/null",
      new and b .. ending or "/dev/null"
    )
  end
  lines[#lines + 1] = text:sub(hunks or rest)
  return table.concat(lines)
end

---@param records string
---@param prefix string Goes before each path.
---@return string
function changes.patch(records, prefix)
  local parts, position = {}, 1
  while position <= #records do
    local oldMode, newMode, _, stored, oldContents, newContents
    oldMode, newMode, _, stored, oldContents, newContents, position =
      string.unpack("<I4I4I4s4s4s4", records, position)
    local path = prefix .. stored:match "^/[^/]*(.*)"
    local old, new = version(oldMode, oldContents), version(newMode, newContents)
    if old and new and typeOf(oldMode) ~= typeOf(newMode) then
      parts[#parts + 1] = filePatch(path, old, nil) .. filePatch(path, nil, new)
    else
      parts[#parts + 1] = filePatch(path, old, new)
    end
  end
  return table.concat(parts)
end

return changes
