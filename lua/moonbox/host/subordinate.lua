---The range of ids that the system lends to this user.
local errors = require "moonbox.errors"
local fs = require "moonbox.core.fs"
local paths = require "moonbox.paths"
local programs = require "moonbox.host.programs"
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
  return errors.orNil(fs.readFile, path) or ""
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
  return range.uid and range.gid and programs.find "newuidmap" and programs.find "newgidmap" and range or nil
end

return subordinate
