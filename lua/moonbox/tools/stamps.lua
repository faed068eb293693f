---Remembers the contents that a caller last saw of each file, so that it overwrites no others.
---
---The shared record is a folder on the host, beside the sandbox's own record, with one small file
---for each path. One that is lost or torn only asks for another read.
local errors = require "moonbox.errors"
local fs = require "moonbox.core.fs"
local state = require "moonbox.state"
local store = require "moonbox.store"
local system = require "moonbox.core.system"

local stamps = {}

stamps.of = require("moonbox.core.text").checksum

---@param sandbox moonbox.Sandbox
---@return string
local function folderOf(sandbox)
  local folder = sandbox._folder .. "/stamps"
  if not fs.stat(folder) then
    if not fs.stat(sandbox._folder) or not (sandbox._lock or store.isWhole(sandbox._folder)) then
      error(errors.gone(sandbox.id))
    end
    fs.makeDir(folder, state.PRIVATE_FOLDER)
  end
  return folder
end

---@param sandbox moonbox.Sandbox
---@param context moonbox.ToolContext
---@param path string
---@return string?
function stamps.get(sandbox, context, path)
  if context.stamps then
    return context.stamps[path]
  end
  return fs.readFile(folderOf(sandbox) .. "/" .. system.sha256(path))
end

---@param sandbox moonbox.Sandbox
---@param context moonbox.ToolContext
---@param path string
---@param bytes string
function stamps.set(sandbox, context, path, bytes)
  local stamp = stamps.of(bytes)
  if context.stamps then
    context.stamps[path] = stamp
  elseif stamps.get(sandbox, context, path) ~= stamp then
    local file <close> = fs.open(folderOf(sandbox) .. "/" .. system.sha256(path), "w")
    file:write(stamp)
  end
end

---@type table<moonbox.Sandbox, moonbox.Mutex>
local queues = setmetatable({}, { __mode = "k" })

---Calls `change` while no other tool, in any process, changes a file of this sandbox. A handle's
---own calls queue up first, so that only one of them polls for the lock.
---@generic T
---@param sandbox moonbox.Sandbox
---@param change fun(): T
---@return T
function stamps.alone(sandbox, change)
  sandbox:_transport() -- this may run a hook, which may use the tools
  queues[sandbox] = queues[sandbox] or require("moonbox.tasks").mutex()
  local _ <close> = queues[sandbox]:hold()
  local _ <close> = state.lock(folderOf(sandbox), "another tool that changes a file")
  return change()
end

return stamps
