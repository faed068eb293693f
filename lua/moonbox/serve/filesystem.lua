---envd's file service: names and attributes.
local accounts = require "moonbox.serve.accounts"
local connect = require "moonbox.serve.connect"
local files = require "moonbox.sandbox.files"
local json = require "moonbox.core.json"
local paths = require "moonbox.paths"
local refusals = require "moonbox.serve.refusals"
local schema = require "moonbox.schema"
local transport = require "moonbox.transport"
local wire = require "moonbox.serve.wire"

local filesystem = {}

filesystem.LABEL_PREFIX = "e2b."

local MOST_ENTRIES = 200000
local typeNames =
  { file = "FILE_TYPE_FILE", directory = "FILE_TYPE_DIRECTORY", symlink = "FILE_TYPE_SYMLINK" }
local typeLetters = { directory = "d", symlink = "L" }
local triples = { [0] = "---", "--x", "-w-", "-wx", "r--", "r-x", "rw-", "rwx" }

---@param labels string[]
---@return table<string, string>?
local function metadataOf(labels)
  local metadata
  for _, label in ipairs(labels) do
    local key, value = label:match "^e2b%.([^=]+)=(.*)$"
    if key then
      metadata = metadata or {}
      metadata[key] = value
    end
  end
  return metadata
end

---@param sandbox moonbox.Sandbox
---@param path string
---@param info table As the guest describes a file.
---@return table
local function entryOf(sandbox, path, info)
  local name = info.name or select(2, paths.split(path))
  local mode = (info.mode or 0) & 511
  return {
    name = name ~= "" and name or "/",
    path = path,
    type = typeNames[info.type] or typeNames.file,
    size = tostring(info.size or 0),
    mode = mode,
    permissions = (typeLetters[info.type] or "-")
      .. triples[mode >> 6]
      .. triples[mode >> 3 & 7]
      .. triples[mode & 7],
    owner = accounts.name(sandbox, "passwd", info.uid),
    group = accounts.name(sandbox, "group", info.gid),
    modifiedTime = info.modifiedAt and wire.time(info.modifiedAt),
    symlinkTarget = info.target and paths.resolve(info.target, (paths.split(path))),
    metadata = info.labels and metadataOf(info.labels),
  }
end

---The fields of a request about an absolute path, as the request's user.
---@param request moonbox.serve.Request
---@param path string
---@param fields? table
---@return table
function filesystem.fields(request, path, fields)
  return files.request(request.sandbox, path, { user = request.user }, fields)
end

---@param request moonbox.serve.Request
---@param path string Absolute.
---@return table? # Nil where there is no such path.
function filesystem.describe(request, path)
  local fields = filesystem.fields(request, path, { withLabels = true })
  local info = files.unlessMissing(transport.call, request.sandbox, "stat", fields)
  return info and entryOf(request.sandbox, path, info)
end

---@param request moonbox.serve.Request
---@param path string
---@return { entry: table }
local function existing(request, path)
  return { entry = filesystem.describe(request, path) or error(refusals.new(404, path .. " does not exist")) }
end

local pathRule = wire.message { path = "string" }

filesystem.stat = connect.unary(pathRule, function(request, message)
  return existing(request, accounts.resolve(request, message.path))
end)

filesystem.makeDir = connect.unary(pathRule, function(request, message)
  local path, options = accounts.resolve(request, message.path), { user = request.user }
  local info = request.sandbox:stat(path, options)
  if info then
    local isFolder = info.type == "directory"
    refusals.raise(isFolder and 409 or 400, path .. (isFolder and " exists" or " exists and is no directory"))
  end
  request.sandbox:makeDir(path, options)
  return existing(request, path)
end)

local moveRule = wire.message(
  { source = schema.text, destination = schema.text },
  { "source", "destination" }
)

filesystem.move = connect.unary(moveRule, function(request, message)
  local destination = accounts.resolve(request, message.destination)
  request.sandbox:rename(accounts.resolve(request, message.source), destination, { user = request.user })
  return existing(request, destination)
end)

-- An empty path would be the whole home.
filesystem.remove = connect.unary(wire.message({ path = schema.text }, { "path" }), function(request, message)
  local options = { user = request.user, force = true, recursive = true }
  request.sandbox:removePath(accounts.resolve(request, message.path), options)
end)

---@param request moonbox.serve.Request
---@param folder string
---@param depth integer
---@param entries table[]
---@param room integer How many more the listing may have.
---@return integer room
local function walk(request, folder, depth, entries, room)
  local fields = filesystem.fields(request, folder, { withLabels = true })
  local listed = files.list(request.sandbox, fields, room + 1)
  room = room - #listed
  if room < 0 then
    refusals.raise(413, ("the listing is over the limit of %d entries"):format(MOST_ENTRIES))
  end
  for _, info in ipairs(listed) do
    local path = (folder == "/" and "" or folder) .. "/" .. info.name
    entries[#entries + 1] = entryOf(request.sandbox, path, info)
    if info.type == "directory" and depth > 1 then
      room = files.unlessMissing(walk, request, path, depth - 1, entries, room) or room
    end
  end
  return room
end

filesystem.listDir = connect.unary(
  wire.message { path = "string", depth = schema.integer(0) },
  function(request, message)
    local entries = json.array()
    walk(request, accounts.resolve(request, message.path), message.depth or 1, entries, MOST_ENTRIES)
    return { entries = entries }
  end
)

return filesystem
