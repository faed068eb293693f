---@meta moonbox.core.rights

local rights = {}

---Moves this process into a user namespace with these maps, if any, and ties its life to its parent's.
---@param uidMap? string
---@param gidMap? string
function rights.acquire(uidMap, gidMap) end

return rights
