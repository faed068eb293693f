---The range of ids that the system lends to this user.
local fs = require "moonbox.core.fs"
local paths = require "moonbox.paths"
local system = require "moonbox.core.system"

local subordinate = {}

subordinate.SIZE = 65536

---The start of the user's first range that is large enough.
---@param text string As in /etc/subuid.
---@param name? string
---@param uid integer
---@return integer?
function subordinate.parse(text, name, uid)
  for owner, start, count in ("\n" .. text):gmatch "\n([^:\n]+):(%d+):(%d+)" do
    if (owner == name or owner == tostring(uid)) and tonumber(count) >= subordinate.SIZE then
      return math.tointeger(tonumber(start))
    end
  end
end

---@param path string
---@return string
local function textOf(path)
  local ok, text = pcall(fs.readFile, path)
  return ok and text or ""
end

---@param program string
---@return boolean
local function isOnPath(program)
  for folder in (paths.variable "PATH" or "/usr/bin:/bin"):gmatch "[^:]+" do
    local ok, info = pcall(fs.stat, folder .. "/" .. program, true)
    if ok and info then
      return true
    end
  end
  return false
end

---Nil where the user has no range, or the programs that map one are missing.
---@return { uid: integer, gid: integer }? # Where each range starts.
function subordinate.range()
  local uid = system.ids()
  -- A user from a directory service is not in this file.
  local name = ("\n" .. textOf "/etc/passwd"):match(("\n([^:\n]+):[^:\n]*:%d:"):format(uid))
    or paths.variable "USER"
  local range = {
    uid = subordinate.parse(textOf "/etc/subuid", name, uid),
    gid = subordinate.parse(textOf "/etc/subgid", name, uid),
  }
  return range.uid and range.gid and isOnPath "newuidmap" and isOnPath "newgidmap" and range or nil
end

return subordinate
