---Replaces several of a sandbox's folders as one step. Once `restoring` exists the new ones count,
---and whoever next needs the files completes the change. All of it needs the jobs folder's lock.
local fs = require "moonbox.core.fs"
local state = require "moonbox.state"
local trees = require "moonbox.snapshots.trees"

local exchange = {}

local STAGE, COMMITTED = "/restoring.tmp", "/restoring"

---@param from string
---@param to string
---@param names string[]
function exchange.renameAll(from, to, names)
  for _, name in ipairs(names) do
    if fs.stat(from .. "/" .. name) then
      fs.rename(from .. "/" .. name, to .. "/" .. name)
    end
  end
end

---Moves those of the entries that exist. Moving a folder takes the right to write in it.
---@param from string
---@param to string
---@param names? string[] Default: all.
function exchange.move(from, to, names)
  names = names or fs.list(from) or {}
  local ok, failure = pcall(exchange.renameAll, from, to, names)
  if not ok and trees.isDenial(failure) then
    require("moonbox.host.rights").call("moonbox.snapshots.exchange", "renameAll", from, to, names)
  elseif not ok then
    error(failure, 0)
  end
end

---@param folder string
function exchange.clear(folder)
  trees.remove(folder .. STAGE)
end

---@param folder string
---@param names string[] The entries that are to go.
---@return string # Where to put those that take their place.
function exchange.begin(folder, names)
  exchange.clear(folder)
  fs.makeDir(folder .. STAGE .. "/old", state.PRIVATE_FOLDER)
  state.write(folder .. STAGE .. "/plan.json", { names = names })
  return folder .. STAGE .. "/new"
end

---Completes a change that is committed, if there is one. `clear` then removes the old files.
---@param folder string
function exchange.complete(folder)
  local change = folder .. COMMITTED
  local plan = state.read(change .. "/plan.json")
  if not plan then
    return
  end
  if fs.stat(change .. "/new") then
    exchange.move(folder, change .. "/old", plan.names)
    fs.rename(change .. "/new", change .. "/due")
  end
  exchange.move(change .. "/due", folder)
  fs.rename(change, folder .. STAGE)
end

---@param folder string
function exchange.commit(folder)
  fs.rename(folder .. STAGE, folder .. COMMITTED)
  exchange.complete(folder)
end

return exchange
