---Answers for a mount whose source is a table of functions. It checks what the kernel would, so
---those can stay simple.
local Input = require "moonbox.calls.input"
local errors = require "moonbox.errors"
local paths = require "moonbox.paths"
local schema = require "moonbox.schema"
local streams = require "moonbox.calls.stream"
local tasks = require "moonbox.tasks"

---Paths start at the mount's root, as in "/a/b".
---@class moonbox.LuaFilesystem
---@field stat fun(path: string): { type: "file"|"directory", size?: integer, mode?: integer, modifiedAt?: integer }?
---@field readFile fun(path: string): string?
---@field readdir fun(path: string): string[]?
---@field writeFile? fun(path: string, bytes: string)
---@field appendFile? fun(path: string, bytes: string)
---@field mkdir? fun(path: string)
---@field rm? fun(path: string)
---@field rename? fun(from: string, to: string)

-- stylua: ignore
local errnos = {
  EPERM = 1, ENOENT = 2, EIO = 5, EACCES = 13, EEXIST = 17, EXDEV = 18, ENOTDIR = 20, EISDIR = 21, EINVAL = 22,
  EFBIG = 27, ENOSPC = 28, EROFS = 30, ENOTEMPTY = 39,
}
local typeBits = { file = tonumber("100000", 8), directory = tonumber("40000", 8) }
local usualModes = { file = tonumber("644", 8), directory = tonumber("755", 8) }
local LONGEST_PATH, LONGEST_NAME = 4096, 255
local UNKNOWN_TYPE = "\0"

local infoRules = {
  type = schema.oneOf { "file", "directory" },
  size = schema.integer(0),
  mode = schema.integer(0),
  modifiedAt = schema.integer(0),
}

---@param reason string
---@return any
local function fail(reason)
  error(reason, 0)
end

---@param path string
---@return string
local function checkLength(path)
  return #path > LONGEST_PATH and fail "EINVAL" or path
end

---@param files moonbox.LuaFilesystem
---@param path string
---@return table?
local function lookUp(files, path)
  local info = path == "/" and { type = "directory" } or files.stat(path)
  for key, rule in pairs(info and infoRules or {}) do
    if type(info) ~= "table" or key == "type" or info[key] ~= nil then
      schema.checkField(
        type(info) == "table" and info[key] or nil,
        rule,
        { subject = "the result of stat" },
        key
      )
    end
  end
  return info or nil
end

---@param files moonbox.LuaFilesystem
---@param path string
---@param expected "file"|"directory"
local function requireType(files, path, expected)
  if (lookUp(files, path) or fail "ENOENT").type ~= expected then
    fail(expected == "file" and "EISDIR" or "ENOTDIR")
  end
end

---@param files moonbox.LuaFilesystem
---@param path string
---@return string
local function read(files, path)
  local bytes = files.readFile(path) or fail "ENOENT"
  schema.check(bytes, "string", { subject = "the result of readFile" })
  return #bytes > Input.LARGEST and fail "EFBIG" or bytes
end

---@type table<moonbox.LuaFilesystem, moonbox.Mutex>
local appending = setmetatable({}, { __mode = "k" })

---@type table<string, fun(files: moonbox.LuaFilesystem, path: string): string>
local lookups = { read = read }

function lookups.stat(files, path)
  local info = lookUp(files, path) or fail "ENOENT"
  local size = info.size or info.type == "file" and #read(files, path) or 0
  local mode = typeBits[info.type] | (info.mode or usualModes[info.type]) & tonumber("777", 8)
  return ("<i8i8i8"):pack(mode, size, info.modifiedAt or 0)
end

function lookups.list(files, path)
  requireType(files, path, "directory")
  local names, entries = files.readdir(path) or fail "ENOENT", {}
  schema.check(names, schema.list "string", { subject = "the result of readdir" })
  for index, name in ipairs(names) do
    if not name:find "^[^/\0]+$" or name:find "^%.%.?$" or #name > LONGEST_NAME then
      errors.raise("invalid_options", ("readdir gave %q, which cannot be the name of a file"):format(name))
    end
    entries[index] = UNKNOWN_TYPE .. name .. "\0"
  end
  return table.concat(entries)
end

---@type table<string, fun(files: moonbox.LuaFilesystem, path: string, input: moonbox.CallInput, other: string?)>
local changes = {}

function changes.write(files, path, input)
  files.writeFile(path, input:read())
end

function changes.append(files, path, input)
  local bytes = input:read()
  if files.appendFile then
    return files.appendFile(path, bytes)
  end
  appending[files] = appending[files] or tasks.mutex()
  local _ <close> = appending[files]:hold()
  local whole = (lookUp(files, path) and read(files, path) or "") .. bytes
  files.writeFile(path, #whole > Input.LARGEST and fail "EFBIG" or whole)
end

---@param files moonbox.LuaFilesystem
---@param path string
local function makeFolder(files, path)
  if lookUp(files, path) then
    fail "EEXIST"
  end
  requireType(files, (paths.split(path)), "directory")
  local mkdir = files.mkdir or fail "EPERM"
  mkdir(path)
end

changes.mkdir = makeFolder

function changes.unlink(files, path)
  requireType(files, path, "file")
  local remove = files.rm or fail "EPERM"
  remove(path)
end

function changes.rmdir(files, path)
  if lookups.list(files, path) ~= "" then
    fail "ENOTEMPTY"
  end
  local remove = files.rm or fail "EPERM"
  remove(path)
end

---@param files moonbox.LuaFilesystem
---@param from string
---@param to string
---@param copied string[] Gets each original, a folder after what it holds.
local function copy(files, from, to, copied)
  if (lookUp(files, checkLength(from)) or fail "ENOENT").type == "file" then
    files.writeFile(to, read(files, from))
  else
    if not lookUp(files, to) then
      makeFolder(files, to)
    end
    for name in lookups.list(files, from):gmatch "[^\0]+" do
      copy(files, from .. "/" .. name, to .. "/" .. name, copied)
    end
  end
  copied[#copied + 1] = from
end

function changes.rename(files, from, _, to)
  local info = lookUp(files, from) or fail "ENOENT"
  if not to or (to ~= from and paths.isInside(to, from)) then
    fail "EINVAL"
  end
  ---@cast to string
  requireType(files, (paths.split(to)), "directory")
  if to ~= from and lookUp(files, to) then
    requireType(files, to, info.type)
    if info.type == "directory" and lookups.list(files, to) ~= "" then
      fail "ENOTEMPTY"
    end
  end
  if to == from then
    return
  elseif files.rename then
    return files.rename(from, to)
  end
  local remove, copied = files.rm or fail "EPERM", {}
  copy(files, from, to, copied)
  for _, path in ipairs(copied) do
    remove(path)
  end
end

---No ".." gets to the functions, whatever the sandbox sends.
---@param name string
---@return string
local function pathOf(name)
  return paths.normalize("/" .. checkLength(name))
end

---@param definition moonbox.Definition
---@param request string
---@param input moonbox.CallInput
---@return string?
local function perform(definition, request, input)
  local operation, point, name, other = request:match "^(%l+)\0([^\0]+)\0([^\0]+)\0([^\0]*)"
  for _, mount in ipairs(definition:_luaMounts()) do
    if paths.normalize(mount.mountPoint) == point then
      if lookups[operation] then
        return lookups[operation](mount.source, pathOf(name))
      end
      local change = mount.mode ~= "rw" and fail "EROFS"
        or name ~= "." and changes[operation]
        or fail "EINVAL"
      change(mount.source, pathOf(name), input, other ~= "" and pathOf(other) or nil)
      return nil
    end
  end
  error("the definition no longer has this mount", 0)
end

---@param failure any
---@return integer? # Nil for a failure that names no errno.
local function errnoOf(failure)
  local reason = type(failure) == "table" and (failure.reason or failure.code)
    or type(failure) == "string" and (failure:match "^E%u+" or failure:match ":%d+: (E%u+)")
  return errnos[reason]
end

---@param stream moonbox.CallStream
---@param request string
return function(stream, request)
  local input = Input.new(stream)
  stream:attend(function()
    local ok, result = tasks.try(perform, stream.server.definition, request, input)
    if stream.hasEnded then
      return
    elseif ok and result then
      stream:send("o", result)
    elseif not ok and not errnoOf(result) then
      stream:send("e", ("%s: %s\n"):format(request:match "\0([^\0]*)", streams.describe(result)))
    end
    stream:send("x", string.char(ok and 0 or errnoOf(result) or errnos.EIO))
  end, function(_, chunk)
    input:add(chunk)
  end)
end
