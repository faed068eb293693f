---Sandboxes whose root is an image. A link in the sandbox's folder, `overlays/image`, pins the image
---that it was made from, whatever its name stands for later.
local errors = require "moonbox.errors"
local fs = require "moonbox.core.fs"
local ids = require "moonbox.host.ids"
local overlays = require "moonbox.providers.native.overlays"
local owners = require "moonbox.providers.native.image_owners"
local store = require "moonbox.providers.native.image_store"
local system = require "moonbox.core.system"

local image = {}

local PIN = require("moonbox.store").IMAGE_PIN

---@class moonbox.ImageName
---@field full string
---@field key string
---@field reference? moonbox.ImageReference
---@field kind? "oci"|"tar"
---@field path string Of those two.
---@field tag? string
---@field stamp? string Changes with their file.

---@class moonbox.PinnedImage
---@field record moonbox.ImageRecord
---@field owners string
---@field range? { uid: integer, gid: integer } The subordinate ids that its layers have.
---@field user moonbox.NativeUser

---@param kind "oci"|"tar"
---@param rest string A path, and perhaps a colon and a tag.
---@param resolvePath fun(path: string): string
---@return table
local function fileName(kind, rest, resolvePath)
  local path, tag = resolvePath(rest), nil
  if not fs.stat(path, true) and rest:find "^[^:]+:." then
    path, tag = resolvePath(rest:match "^[^:]+"), rest:match ":(.*)"
  end
  local file = kind == "oci" and path .. "/index.json" or path
  local info = fs.stat(file, true)
  if not info or info.type ~= "file" then
    errors.raise("not_found", ("cannot get the image %s:%s: there is no file %s"):format(kind, rest, file))
  end
  local stamp = kind == "oci" and system.sha256(fs.readFile(file) or "")
    or require("moonbox.core.survey").stamp(file)
  return {
    kind = kind,
    path = path,
    tag = tag,
    stamp = stamp,
    full = kind .. ":" .. path .. (tag and ":" .. tag or ""),
  }
end

---@param written string
---@param resolvePath fun(path: string): string
---@return moonbox.ImageName
local function nameOf(written, resolvePath)
  local kind, rest = written:match "^(%l+):(.+)$"
  local name
  if kind == "oci" or kind == "tar" then
    name = fileName(kind, rest, resolvePath)
  else
    local reference = require("moonbox.images.reference").parse(written)
    name = { reference = reference, full = reference.full }
  end
  name.key = system.sha256(name.full):sub(1, 32)
  return name
end

---@class moonbox.ImageRequest
---@field image string
---@field resolvePath fun(path: string): string
---@field user? string
---@field refresh? boolean Asks the registry even for a name that the store has.
---@field keep? fun(pin: string, user: moonbox.NativeUser) Runs while nothing can remove the image.

---Finds an image in the store, or pulls it.
---@param request moonbox.ImageRequest
---@return string # The text of its pin.
function image.obtain(request)
  local name = nameOf(request.image, request.resolvePath)
  local function userOf(record, layers)
    -- A user of the definition's may be one that its `bootstrap` has yet to make.
    return request.user and owners.findUser(request.user, layers)
      or owners.findUser(record.user, layers)
      or request.user and ids.ROOT
      or errors.raise(
        "invalid_options",
        ("the image lacks its own user %s"):format(record.user),
        "set `user` to one that it has"
      )
  end
  local function take()
    local known = store.name(name.key)
    local record = known and known.stamp == name.stamp and store.record(known.id)
    local plain = owners.nameFor(ids.ROOT)
    local layers = record and store.layers(record, plain)
    if not (record and layers) then
      return nil
    end
    local user = userOf(record, layers)
    local mapping = user == ids.ROOT and plain or owners.nameFor(user)
    local pin = (mapping == plain or store.layers(record, mapping))
      and ("%s.%s.%d.%d"):format(record.id, mapping, user.uid, user.gid)
    if pin and request.keep then
      request.keep(pin, user)
    end
    return pin
  end
  if not request.refresh then
    local _ <close> = store.lock()
    local pin = take()
    if pin then
      return pin
    end
  end
  return require("moonbox.providers.native.image_pull").run(name, userOf, take, request.refresh)
end

---@param spec { options: moonbox.Options, resolvePath: fun(path: string): string }
---@param keep? fun(pin: string, user: moonbox.NativeUser)
---@return string? # What tells its image from any other. Nil for the host's.
function image.idFor(spec, keep)
  local written = spec.options.image or "host"
  return written ~= "host"
      and image.obtain {
        image = written,
        resolvePath = spec.resolvePath,
        user = spec.options.user,
        keep = keep,
      }
    or nil
end

---@param folder string
---@return moonbox.PinnedImage?
function image.pinned(folder)
  local link = fs.stat(folder .. PIN)
  if not link then
    return nil
  end
  local id, mapping, uid, gid = (link.target or ""):match "^(%x+)%.([%w-]+)%.(%d+)%.(%d+)$"
  local record = id and store.record(id)
  if not record then
    errors.raise(
      "io_failed",
      ("the image of the sandbox in %s is gone"):format(folder),
      "`moonbox image pull` it again"
    )
  end
  return {
    record = record,
    owners = mapping,
    range = owners.rangeOf(mapping),
    user = { uid = tonumber(uid), gid = tonumber(gid) },
  }
end

---Gives a new sandbox its image.
---@param spec moonbox.SandboxSpec
---@param folder string
---@return moonbox.NativeUser # Its default user.
function image.pin(spec, folder)
  local found = image.pinned(folder)
  local chosen = found and found.user
  if not chosen then
    image.idFor(spec, function(pin, user)
      overlays.ensureFolder(folder .. "/overlays")
      fs.symlink(pin, folder .. PIN)
      chosen = user
    end)
  end
  return chosen --[[@as moonbox.NativeUser]]
end

---@param pinned moonbox.PinnedImage
---@return string[]
local function layersOf(pinned)
  return store.layers(pinned.record, pinned.owners)
    or error(
      errors.new(
        "io_failed",
        "a layer of the sandbox's image is gone",
        "`moonbox image pull` the image again"
      )
    )
end

---@param folder string
---@return string[]? # The folders of a sandbox's layers, top first.
function image.layersOf(folder)
  local pinned = image.pinned(folder)
  return pinned and layersOf(pinned)
end

---The name of the user that commands run as.
---@param folder string
---@return string
function image.userName(folder)
  local pinned = image.pinned(folder)
  return pinned and pinned.record.user or "0"
end

---@param made table
---@param record moonbox.ImageRecord
local function addEnvironment(made, record)
  local env, named = {}, {}
  for index = #record.env, 1, -1 do
    local name = record.env[index]:match "^[^=]*"
    env[#env + 1], named[name] = not named[name] and record.env[index] or nil, true
  end
  for _, variable in ipairs(made.env) do
    local name = variable:match "^[^=]*"
    if not named[name] then
      env[#env + 1] = variable:gsub(":/home/user/[^:]*", "")
    end
  end
  made.env = env
end

---With one id, apt cannot become its own user.
---@param steps table[]
---@param layers string[]
local function configureApt(steps, layers)
  for _, layer in ipairs(layers) do
    if select(2, pcall(fs.realPath, layer .. "/etc/apt/apt.conf.d")) then
      steps[#steps + 1] = { "directory", "/etc/apt" }
      steps[#steps + 1] = { "directory", "/etc/apt/apt.conf.d" }
      steps[#steps + 1] = { "file", "/etc/apt/apt.conf.d/00moonbox", 'APT::Sandbox::User "root";\n' }
      return
    end
  end
end

---What the plan would make in an empty root becomes a layer over the image's. So does each mount
---point at the top, which no link of the image's can then redirect.
---@param made table
---@param staging table[]
local function splitOffTopLayer(made, staging)
  local later = {
    { "mount", "/dev", "tmpfs", "mode=755,size=64k", writable = true },
    { "mount", "/sys", "tmpfs", "mode=755,size=4k", writable = true },
  }
  staging[#staging + 1] = { "directory", "/top" }
  for _, step in ipairs(made.steps) do
    local kind, path = step[1], step[2]
    local isOwnMount = path:find "^/dev/" or path:find "^/sys/" or path:find "^/proc/"
    if not isOwnMount and (kind == "directory" or kind == "file" or kind == "symlink") then
      staging[#staging + 1] = { kind, "/top" .. path, step[3] }
    elseif isOwnMount or kind == "mount" then
      staging[#staging + 1] = not isOwnMount and { "directory", "/top" .. path } or nil
      later[#later + 1] = step
    else
      staging[#staging + 1] = path:find "^/[^/]*$" and { "directory", "/top" .. path } or nil
      later[#later + 1] = { "attach", path, step[3], writable = step.writable }
    end
  end
  made.steps = later
end

---@param made table The plan.
---@param staging table[] Steps that come before the root is made.
---@param spec moonbox.SandboxSpec
---@param pinned moonbox.PinnedImage
function image.addTo(made, staging, spec, pinned)
  local layers, lower = layersOf(pinned), "top"
  if pinned.owners == "single" then
    configureApt(made.steps, layers)
  end
  splitOffTopLayer(made, staging)
  staging[#staging + 1] = { "bind", "/layers", store.path("layers/" .. pinned.owners) }
  for index, digest in ipairs(pinned.record.layers) do -- the options of a mount must fit one page
    staging[#staging + 1] = { "symlink", "/" .. index, "layers/" .. digest }
    lower = lower .. ":" .. index
  end
  overlays.stage(staging, spec, { name = overlays.ROOT, lower = lower, at = "merged" })
  addEnvironment(made, pinned.record)
  made.writableRoot, made.ignoreOwners = true, pinned.owners == "single"
end

return image
