---The host's files, for scripts and plugins. Relative paths start at the working directory.
local core = require "moonbox.core.fs"
local errors = require "moonbox.errors"
local paths = require "moonbox.paths"
local schema = require "moonbox.schema"

---@class moonbox.fs
local fs = { realPath = core.realPath, makeDir = core.makeDir, rename = core.rename, open = core.open }

---@param path string
---@return string? # Nil where there is no such path.
function fs.readFile(path)
  return core.readFile(path)
end

local writeRules = { mode = schema.integer(0, 4095), sync = "boolean" }

---Makes the parents and replaces the file in one step.
---@param path string
---@param bytes string
---@param options? { mode?: integer, sync?: boolean } With `sync` the bytes are on the disk first.
function fs.writeFile(path, bytes, options)
  options = schema.options(options, writeRules, "moonbox.fs.writeFile")
  core.makeDir((paths.split(paths.resolve(path))))
  local replacement <close>, stream = core.replace(path, options.mode, true)
  local _ <close> = stream
  local ok, failure = pcall(function()
    stream:write(bytes)
    return options.sync and stream:sync()
  end)
  if not ok then
    error(errors.naming(failure, path), 0)
  end
  replacement:commit()
end

---@param path string
---@param options? { follow?: boolean } With `follow = false` a link is described itself.
---@return moonbox.FileInfo? # Nil where there is no such path.
function fs.stat(path, options)
  return core.stat(path, schema.options(options, { follow = "boolean" }, "moonbox.fs.stat").follow ~= false)
end

---The entries of a folder, sorted by name. Links are not followed.
---@param path string
---@return moonbox.FileInfo[]
function fs.listDir(path)
  local names = core.list(path) or error(errors.new("not_found", "there is no folder " .. path))
  table.sort(names)
  local entries = {}
  for _, name in ipairs(names) do
    local entry = core.stat(path .. "/" .. name)
    if entry then
      entry.name, entries[#entries + 1] = name, entry
    end
  end
  return entries
end

---@param path string
---@param options? { force?: boolean, recursive?: boolean } With `force` a missing path is fine.
function fs.removePath(path, options)
  options = schema.options(options, { force = "boolean", recursive = "boolean" }, "moonbox.fs.removePath")
  local info = core.stat(path)
  if not info and not options.force then
    errors.raise("not_found", "there is no file " .. path)
  elseif info and info.type == "directory" and not options.recursive and #core.list(path) > 0 then
    errors.raise("io_failed", ("cannot remove %s: it is not empty"):format(path), "give recursive = true")
  end
  core.remove(path)
end

return fs
