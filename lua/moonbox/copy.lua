---Copies files and trees between the host and a sandbox.
---
---What a sandbox lists is hostile. No link is followed below the path that the user named, on either
---side, and links are made last, so that none can lead a later write elsewhere.
local contents = require "moonbox.sandbox.contents"
local errors = require "moonbox.errors"
local files = require "moonbox.sandbox.files"
local fs = require "moonbox.core.fs"
local paths = require "moonbox.paths"
local tasks = require "moonbox.tasks"
local transport = require "moonbox.transport"

local copy = {}

local PERMISSIONS = tonumber("777", 8) -- never set-user-id and its kin
local OWNER_ALL = tonumber("700", 8)
local SIDE_BY_SIDE = 16

---@class moonbox.CopySide
---@field resolve fun(path: string): string
---@field stat fun(path: string, follow: boolean): moonbox.FileInfo?
---@field list fun(path: string): moonbox.FileInfo[]
---@field makeDir fun(path: string)
---@field remove fun(path: string)
---@field symlink fun(target: string, path: string)
---@field setAttributes fun(path: string, attributes: { mode: integer, modifiedAt?: integer })
---@field fetch? fun(path: string, sink: moonbox.core.Stream)
---@field store? fun(path: string, source: moonbox.core.Stream)
---@field receive fun(from: moonbox.CopySide, source: string, path: string, info: moonbox.FileInfo)

---@param info moonbox.FileInfo
---@return { mode: integer, modifiedAt?: integer }
local function attributesOf(info)
  return { mode = (info.mode or OWNER_ALL) & PERMISSIONS, modifiedAt = info.modifiedAt }
end

---@param path string
---@return boolean
local function isDescriptor(path)
  local absolute = paths.resolve(path)
  return (
    absolute:find "^/dev/std%l+$"
    or absolute:find "^/dev/fd/%d+$"
    or absolute:find "^/proc/%w+/fd/%d+$"
  ) ~= nil
end

---Whether a path of the host is a descriptor with a pipe behind it, as `<(command)` gives.
---@param path string
---@return boolean
function copy.isInlet(path)
  return isDescriptor(path) and (fs.stat(path, true) or {}).type == "other"
end

---Whether a path of the host is a device, a pipe or a descriptor, to be written to and not replaced.
---Any other link may be one that came out of a sandbox.
---@param path string
---@return boolean
function copy.isOutlet(path)
  local info = fs.stat(path)
  return info ~= nil and (info.type == "other" or isDescriptor(path))
end

---@return moonbox.CopySide
function copy.onHost()
  return {
    resolve = function(path)
      return fs.realPath(path) and not fs.stat(path).target and fs.realPath(path) or paths.resolve(path)
    end,
    stat = fs.stat,
    list = require("moonbox.host.fs").listDir,
    makeDir = fs.makeDir,
    remove = fs.remove,
    symlink = fs.symlink,
    setAttributes = fs.setAttributes,
    receive = function(from, source, path, info)
      local replacement <close>, sink = fs.replace(path, attributesOf(info).mode)
      local _ <close> = sink
      local ok, failure = pcall(from.fetch --[[@as function]], source, sink)
      if not ok then
        error(errors.naming(failure, path), 0)
      end
      replacement:commit(info.modifiedAt)
    end,
  }
end

---@param sandbox moonbox.Sandbox
---@param user? string
---@return moonbox.CopySide
function copy.inSandbox(sandbox, user)
  local as = { user = user }
  local function store(path, source, attributes)
    local writer <close> = contents.writer(sandbox, files.request(sandbox, path, as, attributes or {}))
    writer:copyFrom(source)
  end
  return {
    resolve = function(path)
      if path == "~" or path:find "^~/" then -- no shell expands it after the colon
        local home = sandbox:run({ command = 'printf %s "$HOME"', user = user }).stdout
        path = (home:match "^/.*" or error(errors.new("not_found", "the sandbox's user has no home folder")))
          .. path:sub(2)
      end
      return sandbox:resolvePath(path == "" and "." or path)
    end,
    stat = function(path, follow)
      return sandbox:stat(path, { follow = follow, user = user })
    end,
    list = function(path)
      return sandbox:listDir(path, as)
    end,
    makeDir = function(path)
      sandbox:makeDir(path, as)
    end,
    remove = function(path)
      sandbox:removePath(path, as)
    end,
    symlink = function(target, path)
      transport.call(sandbox, "symlink", files.request(sandbox, path, as, { target = target }))
    end,
    setAttributes = function(path, attributes)
      transport.call(sandbox, "setAttributes", files.request(sandbox, path, as, attributes))
    end,
    fetch = function(path, sink)
      local reader <close> = contents.reader(sandbox, files.request(sandbox, path, as))
      reader:copyTo(sink)
    end,
    store = store,
    receive = function(_, source, path, info)
      local stream <close> = fs.open(source)
      store(path, stream, attributesOf(info))
    end,
  }
end

---@class moonbox.CopyItem
---@field source string
---@field path string
---@field info moonbox.FileInfo
---@field fresh? boolean Its parent has just been made, so nothing is in its way.

---Clears the place for a folder or a link. A folder that is there already stays.
---@param to moonbox.CopySide
---@param item moonbox.CopyItem
---@return boolean isFolder
local function clearPlace(to, item)
  local present = not item.fresh and to.stat(item.path, false)
  if not present then
    return false
  elseif (present.type == "directory") ~= (item.info.type == "directory") and present.type ~= "symlink" then
    errors.raise(
      "already_exists",
      ("cannot replace the %s %s with a %s"):format(present.type, item.path, item.info.type)
    )
  elseif present.type ~= "directory" then
    to.remove(item.path)
  end
  return present.type == "directory"
end

---@param from moonbox.CopySide
---@param to moonbox.CopySide
---@param top moonbox.CopyItem
---@return string[] skipped
local function copyTree(from, to, top)
  local lists = { directory = {}, file = {}, symlink = {} }
  local made, skipped = {}, {}
  ---@param item moonbox.CopyItem
  local function add(item)
    table.insert(lists[item.info.type] or skipped, lists[item.info.type] and item or item.source)
  end
  add(top)
  tasks.each(lists.directory, SIDE_BY_SIDE, function(folder)
    local fresh = not clearPlace(to, folder)
    if fresh then
      to.makeDir(folder.path)
      made[#made + 1] = folder
    end
    for _, info in ipairs(from.list(folder.source)) do
      add {
        source = folder.source .. "/" .. info.name,
        path = folder.path .. "/" .. info.name,
        info = info,
        fresh = fresh,
      }
    end
  end)
  tasks.each(lists.file, SIDE_BY_SIDE, function(file)
    to.receive(from, file.source, file.path, file.info)
  end)
  tasks.each(lists.symlink, SIDE_BY_SIDE, function(link)
    clearPlace(to, link)
    to.symlink(link.info.target or "", link.path)
  end)
  for index = #made, 1, -1 do
    to.setAttributes(made[index].path, attributesOf(made[index].info))
  end
  return skipped
end

---@param from moonbox.CopySide
---@param source string
---@param to moonbox.CopySide
---@param destination string
---@return string[] skipped Devices, sockets and named pipes.
function copy.run(from, source, to, destination)
  local contentsOnly = ("/" .. source):find "/%.?%.?/*$" and not source:find "[^./]/+$" or source == ""
  local sourcePath, path = from.resolve(source), to.resolve(destination)
  local info = from.stat(sourcePath, true)
    or error(errors.new("not_found", "there is no file " .. sourcePath))
  local present = to.stat(path, true)
  local intoFolder = present and present.type == "directory"
    or destination:find "/$" and info.type ~= "directory"
  if intoFolder and not contentsOnly then
    path = path .. "/" .. select(2, paths.split(sourcePath))
  elseif intoFolder then
    path = path .. "/."
  end
  to.makeDir((paths.split(paths.normalize(path))))
  return copyTree(from, to, { source = sourcePath, path = path, info = info })
end

return copy
