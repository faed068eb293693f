---Names and attributes of a sandbox's files.
local errors = require "moonbox.errors"
local jobs = require "moonbox.sandbox.jobs"
local schema = require "moonbox.schema"
local transport = require "moonbox.transport"

---@class moonbox.Sandbox
local Sandbox = require "moonbox.sandbox"

---@class moonbox.FileInfo
---@field name? string In a listing.
---@field type "file"|"directory"|"symlink"|"other"
---@field size integer
---@field mode integer
---@field modifiedAt integer Milliseconds since 1970.
---@field uid integer
---@field gid integer
---@field target? string Of a link.

local files = {}

---The fields that every request about a path has.
---@param sandbox moonbox.Sandbox
---@param path string
---@param options { user?: string }
---@param fields? table
---@return table
function files.request(sandbox, path, options, fields)
  fields = fields or {}
  fields.path, fields.user = sandbox:resolvePath(path), jobs.user(sandbox, options.user)
  return fields
end

---Calls `body`, and gives nil where it finds no such path.
---@param body function
---@return any ...
function files.unlessMissing(body, ...)
  local results = table.pack(pcall(body, ...))
  if results[1] then
    return table.unpack(results, 2, results.n)
  end
  local failure = results[2]
  if errors.is(failure) and (failure.reason == "ENOENT" or failure.reason == "ENOTDIR") then
    return nil
  end
  error(failure, 0)
end

---The entries of a folder, sorted by name.
---@param sandbox moonbox.Sandbox
---@param request table
---@param enough? integer Stops after this many.
---@return moonbox.FileInfo[]
function files.list(sandbox, request, enough)
  local entries = transport.collect(sandbox, "list", request, enough)
  local byName, names = {}, {}
  for index, entry in ipairs(entries) do
    -- Callers join these names to paths of the host.
    if not (entry.name and entry.name:find "^[^/]+$") or entry.name:find "^%.%.?$" or byName[entry.name] then
      errors.raise("unavailable", "the sandbox's guest listed an impossible name")
    end
    byName[entry.name], names[index] = entry, entry.name
  end
  table.sort(names)
  for index, name in ipairs(names) do
    entries[index] = byName[name]
  end
  return entries
end

local userRules = { user = schema.text }
local statRules = { user = schema.text, follow = "boolean" }
local removeRules = { user = schema.text, force = "boolean", recursive = "boolean" }

---Nil where there is no such path.
---@param path string
---@param options? { follow?: boolean, user?: string } With `follow = false` a link is described itself.
---@return moonbox.FileInfo?
function Sandbox:stat(path, options)
  options = schema.options(options, statRules, "sb:stat")
  local request = files.request(self, path, options, { follow = options.follow ~= false })
  return files.unlessMissing(transport.call, self, "stat", request)
end

---The entries of a folder, sorted by name. Links are not followed.
---@param path? string Default: the working directory.
---@param options? { user?: string }
---@return moonbox.FileInfo[]
function Sandbox:listDir(path, options)
  return files.list(self, files.request(self, path or ".", schema.options(options, userRules, "sb:listDir")))
end

---Makes a folder and its parents. One that exists is fine.
---@param path string
---@param options? { user?: string }
function Sandbox:makeDir(path, options)
  transport.call(
    self,
    "makeDirectory",
    files.request(self, path, schema.options(options, userRules, "sb:makeDir"))
  )
end

---Makes the parents of `to`, and replaces a file that is there.
---@param from string
---@param to string
---@param options? { user?: string }
function Sandbox:rename(from, to, options)
  options = schema.options(options, userRules, "sb:rename")
  local request = files.request(self, from, options, { target = self:resolvePath(to) })
  local argv = { "mv", "-fT", "--", request.path, request.target }
  local ok, failure = pcall(transport.call, self, "rename", request)
  if ok then
    return
  elseif not (errors.is(failure) and failure.reason == "EXDEV") then
    error(failure, 0)
  end
  transport.call(self, "stat", files.request(self, from, options)) -- EXDEV comes before ENOENT
  -- The home, /tmp and /workspace are separate mounts, which a caller need not know.
  local result = self:run { argv = argv, user = options.user, workingDirectory = "/" }
  if result.exitCode ~= 0 then
    failure.hint = "mv failed too: " .. result.stderr:gsub("\n$", "")
    error(failure, 0)
  end
end

---Removes a file, a link or an empty folder.
---@param path string
---@param options? { force?: boolean, recursive?: boolean, user?: string } With `force` a missing path is fine.
function Sandbox:removePath(path, options)
  options = schema.options(options, removeRules, "sb:removePath")
  local request = files.request(self, path, options, { recursive = options.recursive })
  if request.path == "/" then
    errors.raise("invalid_options", "the root folder cannot be removed")
  elseif options.force then
    files.unlessMissing(transport.call, self, "remove", request)
  else
    transport.call(self, "remove", request)
  end
end

return files
