---The small JSON files in which moonbox keeps state, and the locks on their folders.
local errors = require "moonbox.errors"
local fs = require "moonbox.core.fs"
local json = require "moonbox.core.json"

local state = {}

state.FORMAT = 1
local LARGEST_FILE = 4 << 20
state.PRIVATE_FILE = tonumber("600", 8)
state.PRIVATE_FOLDER = tonumber("700", 8)

---@param path string
---@param hint? string What to do if the file is damaged.
---@return table?
function state.read(path, hint)
  local text = fs.readFile(path, LARGEST_FILE)
  if not text then
    return nil
  end
  local ok, value = pcall(json.decode, text)
  if not ok or type(value) ~= "table" then
    local cause = text == "" and "it is empty" or ok and "it is no JSON object" or value.message
    errors.raise("io_failed", ("the state file %s is damaged: %s"):format(path, cause), hint)
  end
  if value.format ~= nil and value.format ~= state.FORMAT then
    errors.raise(
      "io_failed",
      ("%s has format %s, and this moonbox reads format %d"):format(path, value.format, state.FORMAT),
      "use the newer moonbox that wrote it"
    )
  end
  return value
end

---Replaces the file in one step, once its contents are on the disk.
---@param path string
---@param value table
function state.write(path, value)
  value.format = state.FORMAT
  fs.makeDir(path:match "^(.*)/", state.PRIVATE_FOLDER)
  local text = json.encode(value, { pretty = true, replaceInvalid = true }) .. "\n"
  require("moonbox.host.fs").writeFile(path, text, { mode = state.PRIVATE_FILE, sync = true })
end

---Waits for the lock on a folder. The lock goes with its holder, however that ends.
---@param folder string
---@param waitingFor? string Said on stderr when the wait grows long.
---@return moonbox.core.Stream? # Nil where there is no such folder.
function state.lock(folder, waitingFor)
  local lock = fs.tryLock(folder)
  if lock == false then
    local now = require("moonbox.core.task").now
    local patienceEnds = now() + 5000
    require("moonbox.tasks").poll(function()
      if waitingFor and now() > patienceEnds then
        require("moonbox.messages").say("waiting for " .. waitingFor)
        waitingFor = nil
      end
      lock = fs.tryLock(folder)
      return lock ~= false
    end)
  end
  return lock --[[@as moonbox.core.Stream?]]
end

---As `lock`, but makes the folder if need be, also where the last holder has removed it.
---@param folder string
---@param waitingFor? string
---@return moonbox.core.Stream
function state.claim(folder, waitingFor)
  while true do
    fs.makeDir(folder, state.PRIVATE_FOLDER)
    local lock = state.lock(folder, waitingFor)
    if lock then
      return lock
    end
  end
end

return state
