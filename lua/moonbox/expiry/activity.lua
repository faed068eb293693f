---Reads the note that a guest keeps of its idleness (core/guest/activity.h).
local fs = require "moonbox.core.fs"
local guest = require "moonbox.host.guest"

local activity = {}

local NOTE = "<i8"

---Nil while the guest runs: it stops by itself once it has been idle for long enough.
---@param folder string
---@return integer?
function activity.idleSince(folder)
  local path = guest.jobsFolder(folder) .. "/activity"
  local info = not guest.isRunning(folder) and fs.stat(path)
  if not info or info.type ~= "file" then
    return nil
  end
  local since = info.size == NOTE:packsize() and NOTE:unpack(fs.readFile(path) --[[@as string]]) or 0
  if since <= 0 then -- it died while busy, at a time that nobody knows
    since = require("moonbox.core.system").time()
    local note <close> = fs.open(path, "w")
    pcall(note.write, note, NOTE:pack(since))
  end
  return since
end

return activity
