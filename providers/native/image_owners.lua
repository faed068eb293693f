---Who owns an image's files on the host, and who its default user is.
local errors = require "moonbox.errors"
local fs = require "moonbox.core.fs"
local ids = require "moonbox.host.ids"
local system = require "moonbox.core.system"

local owners = {}

local LARGEST_ID, LARGEST_LIST = 65535, 16 << 20

---The name of the mapping that this caller would unpack layers with. With subordinate ids it
---depends on the default user, who must be the caller to write to the caller's folders.
---@param user moonbox.NativeUser
---@return string
function owners.nameFor(user)
  if ids.onHost(0) then
    return "root"
  end
  local range = require("moonbox.host.subordinate").range()
  return range and ("%d-%d-%d-%d"):format(range.uid, range.gid, user.uid, user.gid) or "single"
end

---@param name string
---@return { uid: integer, gid: integer }? range
---@return moonbox.NativeUser? caller
function owners.rangeOf(name)
  local numbers = {}
  for digits in name:gmatch "%d+" do
    numbers[#numbers + 1] = math.tointeger(tonumber(digits))
  end
  return numbers[1] and { uid = numbers[1], gid = numbers[2] },
    numbers[1] and { uid = numbers[3], gid = numbers[4] }
end

---@param name string
---@return { users?: moonbox.archive.Ids, groups?: moonbox.archive.Ids }
function owners.translation(name)
  local range, caller = owners.rangeOf(name)
  local uid, gid = system.ids()
  if range and caller then
    return {
      users = { start = range.uid, special = caller.uid, own = uid },
      groups = { start = range.gid, special = caller.gid, own = gid },
    }
  end
  local whole = name == "root" and { start = ids.onHost(0) } or nil
  return { users = whole, groups = whole }
end

---A file of /etc from the top layer that has it. A link could lead to the host's, so none is followed.
---@param layers string[]
---@param name string
---@return string
local function etcFile(layers, name)
  for _, layer in ipairs(layers) do
    local etc = fs.stat(layer .. "/etc")
    local info = etc and etc.type == "directory" and fs.stat(layer .. "/etc/" .. name)
    if info then
      return "\n" .. (info.type == "file" and fs.readFile(layer .. "/etc/" .. name, LARGEST_LIST) or "")
    end
  end
  return ""
end

---@param list string As in /etc/passwd or /etc/group.
---@param wanted string A name or a number.
---@return number? id
---@return number? group Of a user.
local function lookUp(list, wanted)
  for name, id, group in list:gmatch "\n([^:\n]*):[^:\n]*:(%d+):(%d*)" do
    if name == wanted or id == wanted then
      return tonumber(id), tonumber(group)
    end
  end
  return tonumber(wanted:match "^%d+$"), 0
end

---@param written? string USER or USER:GROUP, by name or number.
---@param layers string[]
---@return moonbox.NativeUser? # Nil where the image has no such user.
function owners.findUser(written, layers)
  if not written or written == "root" then
    return ids.ROOT
  end
  local user, group = written:match "^([^:]*):?(.*)$"
  local uid, gid = lookUp(etcFile(layers, "passwd"), user)
  if group ~= "" then
    gid = lookUp(etcFile(layers, "group"), group)
  end
  if uid and gid and math.max(uid, gid) > LARGEST_ID then
    errors.raise(
      "invalid_options",
      ("the user %s has an id over %d"):format(written, LARGEST_ID),
      "set `user` to another"
    )
  end
  return uid and gid and { uid = uid, gid = gid } or nil
end

return owners
