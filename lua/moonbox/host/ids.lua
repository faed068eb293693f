---Which ids of the host a sandbox's users are.
local system = require "moonbox.core.system"

local ids = {}

---@alias moonbox.NativeUser { uid: integer, gid: integer }

ids.USER = 1000
ids.HOST_USER = { uid = ids.USER, gid = ids.USER }
ids.ROOT = { uid = 0, gid = 0 }

-- Under root a sandbox gets a range that owns nothing on the host. This one lies above what
-- useradd hands out as subordinate ids and what systemd picks for containers.
local ROOT_RANGE_START = 0x70000000
local RANGE_SIZE = 65536

local uid, gid = system.ids()

---The host's id for an id of the sandbox. Nil where all its files are simply the caller's.
---@param id integer
---@return integer?
function ids.onHost(id)
  return uid == 0 and ROOT_RANGE_START + id or nil
end

---Gives a file of the host to a user of the sandbox.
---@param path string
---@param user moonbox.NativeUser
---@param mode? integer
function ids.give(path, user, mode)
  require("moonbox.core.fs").setAttributes(
    path,
    { owner = ids.onHost(user.uid), group = ids.onHost(user.gid), mode = mode }
  )
end

---A map of one range onto another, but for some ids.
---@param inside integer Where the ranges start.
---@param outside integer
---@param exceptions { [1]: integer, [2]: integer }[] An offset in the range, in order, and what it maps to.
---@return string
local function rangeMap(inside, outside, exceptions)
  local lines, from = {}, 0
  local function addUpTo(limit)
    lines[#lines + 1] = limit > from and ("%d %d %d"):format(inside + from, outside + from, limit - from)
      or nil
    from = limit + 1
  end
  for _, exception in ipairs(exceptions) do
    addUpTo(exception[1])
    lines[#lines + 1] = ("%d %d 1"):format(inside + exception[1], exception[2])
  end
  addUpTo(RANGE_SIZE)
  return table.concat(lines, "\n")
end

---@param user? moonbox.NativeUser The default user, who is the caller unless that is root.
---@param range? { uid: integer, gid: integer } The caller's subordinate ids, for all other users.
---@return { uidMap: string, gidMap: string, rootMap?: string }
function ids.maps(user, range)
  if uid == 0 then
    local whole = ("0 %d %d"):format(ROOT_RANGE_START, RANGE_SIZE)
    return { uidMap = whole, gidMap = whole }
  elseif user and range then
    return {
      uidMap = rangeMap(0, range.uid, { { user.uid, uid } }),
      gidMap = rangeMap(0, range.gid, { { user.gid, gid } }),
    }
  end
  local only = user and user.uid ~= 0 and user.uid or ids.USER
  return {
    uidMap = ("%d %d 1"):format(only, uid),
    gidMap = ("%d %d 1"):format(only, gid),
    rootMap = ("0 %d 1"):format(only),
  }
end

---A volume keeps its default user's files under one id, whichever user that is in a sandbox.
---@param id integer
---@return string
local function volumeMap(id)
  local low, high, start = math.min(id, ids.USER), math.max(id, ids.USER), ROOT_RANGE_START
  return rangeMap(start, start, low == high and {} or { { low, start + high }, { high, start + low } })
end

---The maps that make a mount's files the default user's. Only root needs any.
---@param owner? moonbox.NativeUser The host's ids of a folder's owner; nil for a volume.
---@param user moonbox.NativeUser
---@return string? uidMap
---@return string? gidMap
function ids.mountMaps(owner, user)
  if uid == 0 and owner then
    return ("%d %d 1"):format(owner.uid, ids.onHost(user.uid)),
      ("%d %d 1"):format(owner.gid, ids.onHost(user.gid))
  elseif uid == 0 and (user.uid ~= ids.USER or user.gid ~= ids.USER) then
    return volumeMap(user.uid), volumeMap(user.gid)
  end
end

return ids
