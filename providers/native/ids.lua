---Which ids of the host a sandbox's users are.
local system = require "moonbox.core.system"

local ids = {}

ids.USER = 1000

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

---@return { uidMap: string, gidMap: string, rootMap?: string }
function ids.maps()
  if uid == 0 then
    local range = ("0 %d %d"):format(ROOT_RANGE_START, RANGE_SIZE)
    return { uidMap = range, gidMap = range }
  end
  return {
    uidMap = ("%d %d 1"):format(ids.USER, uid),
    gidMap = ("%d %d 1"):format(ids.USER, gid),
    rootMap = ("0 %d 1"):format(ids.USER),
  }
end

return ids
