---Work on a sandbox's files, which may belong to subordinate ids or be closed to their own owner.
---It runs in a child that has root's rights over those ids, and sees them as the host does.
local errors = require "moonbox.errors"
local fs = require "moonbox.core.fs"
local system = require "moonbox.core.system"
local tables = require "moonbox.tables"

local rights = {}

local uid, gid = system.ids()

---The maps for id_maps_acquire_rights. Nil for root, who needs none.
---@param withRange? boolean Covers the user's subordinate ids too, which takes milliseconds.
---@return string? uidMap
---@return string? gidMap
function rights.maps(withRange)
  if uid == 0 then
    return nil, nil
  end
  local subordinate = withRange and require "moonbox.host.subordinate" or nil
  local range = subordinate and subordinate.range() or {}
  local function map(own, start)
    local line = ("%d %d 1"):format(own, own)
    return subordinate and start and ("%s\n%d %d %d"):format(line, start, start, subordinate.SIZE) or line
  end
  return map(uid, range.uid), map(gid, range.gid)
end

---As Lua source, because file names need not be the UTF-8 that JSON wants.
---@param value any
---@return string
local function encode(value)
  if type(value) ~= "table" then
    return ("%q"):format(value)
  end
  local parts = {}
  for key, item in pairs(value) do
    parts[#parts + 1] = ("[%q]=%s"):format(key, encode(item))
  end
  return "{" .. table.concat(parts, ",") .. "}"
end

---@param text string
---@return table?
local function decode(text)
  local chunk = load("return " .. text, "=message", "t", {})
  return chunk and chunk()
end

---Calls `require(module)[name](...)` in a child, which a cancellation ends. Takes and gives plain data.
---@param module string
---@param name string
---@return any ...
function rights.callInChild(module, name, ...)
  local streams = require "moonbox.core.stream"
  local input, request <close> = streams.pipe()
  local reply <close>, output = streams.pipe()
  local process = require("moonbox.core.child").spawn {
    argv = { system.executable(), "withrights" },
    streams = { input, output, false },
  }
  local _ <close> = require("moonbox.tasks").defer(function()
    process:kill()
  end)
  input:close()
  output:close()
  request:write(encode { module = module, name = name, arguments = table.pack(...) })
  request:close()
  local answer = table.concat(tables.collect(reply:chunks()))
  local results = decode(answer) or { false, "the process that did the work was killed" }
  local failure = results[2] --[[@as any]]
  if not results[1] then
    errors.raise(failure.code or "io_failed", failure.message or failure, failure.hint, failure.reason)
  end
  return table.unpack(results, 2, results.n)
end

---As `callInChild`, but root makes the call itself.
---@param module string
---@param name string
---@return any ...
function rights.call(module, name, ...)
  if uid == 0 then
    return require(module)[name](...)
  end
  return rights.callInChild(module, name, ...)
end

---The child's own life.
function rights.serve()
  local acquired, failure = pcall(require("moonbox.core.rights").acquire, rights.maps(true))
  local call = assert(decode(io.stdin:read "a"))
  io.stdout:write(encode(table.pack(pcall(function()
    if not acquired then
      error(require("moonbox.host.obstacles").explain(failure))
    end
    return require(call.module)[call.name](table.unpack(call.arguments, 1, call.arguments.n))
  end))))
end

---Removes a path and all below it, whoever in a sandbox owns it.
---@param path string
function rights.remove(path)
  local ok, result = pcall(fs.remove, path)
  local failure = result --[[@as moonbox.Error]]
  if ok then
    return
  elseif
    uid == 0 or not (errors.is(failure) and (failure.reason == "EACCES" or failure.reason == "EPERM"))
  then
    error(failure, 0)
  end
  rights.callInChild("moonbox.core.fs", "remove", path)
end

return rights
