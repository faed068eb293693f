---Brings an image into the store.
local errors = require "moonbox.errors"
local fs = require "moonbox.core.fs"
local manifests = require "moonbox.images.manifests"
local owners = require "moonbox.providers.native.image_owners"
local rights = require "moonbox.host.rights"
local state = require "moonbox.state"
local store = require "moonbox.providers.native.image_store"
local system = require "moonbox.core.system"
local tasks = require "moonbox.tasks"

local pull = {}

local LAYERS_AT_ONCE = 3
local ARCHIVE = "moonbox.extension.archive"
local OPEN_FOLDER = tonumber("755", 8)

---@class moonbox.Pull
---@field name moonbox.ImageName
---@field folder string For what is not whole yet.
---@field source moonbox.ImageSource
---@field fetched table<moonbox.ImageBlob, string>
local Pull = {}
Pull.__index = Pull

---@param digest string
---@return string
local function digitsOf(digest)
  return digest:match "%x+$"
end

---@param name moonbox.ImageName
---@param folder string
---@return moonbox.ImageSource
local function openSource(name, folder)
  if name.reference then
    return require("moonbox.images.registry").open(name.reference)
  elseif name.kind == "oci" then
    return require("moonbox.images.files").openLayout(name.path, name.tag)
  end
  return require("moonbox.images.files").openTar(name.path, name.tag, function()
    rights.callInChild(ARCHIVE, "unpack", name.path, folder .. "/saved", {})
    return folder .. "/saved"
  end)
end

---@param digest string
---@return string
local function factsPath(digest)
  return store.path("layers/facts/" .. digitsOf(digest))
end

---@param blob moonbox.ImageBlob
---@param mapping string
---@param progress moonbox.Progress
function Pull:addLayer(blob, mapping, progress)
  local unpacked = self.folder .. "/" .. system.randomHex(16)
  self.fetched[blob] = self.fetched[blob]
    or self.source.fetch(blob, unpacked .. ".blob", function(bytes)
      progress:add(bytes)
    end)
  local how = owners.translation(mapping) --[[@as table]]
  how.whiteouts, how.sync = self.source.id ~= nil, true
  local digest, size, hidesAll = rights.callInChild(ARCHIVE, "unpack", self.fetched[blob], unpacked, how)
  manifests.checkDigest(blob.content or digest, digest)
  -- As a layer, the same tar would have whiteouts.
  blob.content = self.source.id and digest or "sha256:" .. system.sha256("root filesystem " .. digest)
  state.write(factsPath(blob.content), { size = size, hidesAll = hidesAll })
  local place = store.path("layers/" .. mapping .. "/" .. digitsOf(blob.content))
  local ok, failure = pcall(fs.rename, unpacked, place)
  if not ok and not fs.stat(place) then -- or another pull has brought it meanwhile
    error(failure, 0)
  end
end

---Unpacks the layers that the store lacks under this mapping of owners.
---@param mapping string
function Pull:addLayers(mapping)
  local folder, missing, total, queued = store.path("layers/" .. mapping), {}, 0, {}
  fs.makeDir(folder)
  fs.setAttributes(folder, { mode = OPEN_FOLDER }) -- for the sandbox's root, who mounts them
  for _, blob in ipairs(self.source.blobs) do
    local digest = blob.content
    if
      not digest
      or not (queued[digest] or fs.stat(folder .. "/" .. digitsOf(digest)) and fs.stat(factsPath(digest)))
    then
      missing[#missing + 1], total, queued[digest or ""] = blob, total + blob.size, true
    end
  end
  if not missing[1] then
    return
  end
  local verb = self.name.reference and not self.fetched[missing[1]] and "pulling " or "unpacking "
  local progress <close> = require("moonbox.images.progress").start(verb .. self.name.full, total)
  tasks.each(missing, LAYERS_AT_ONCE, function(blob)
    self:addLayer(blob, mapping, progress)
  end)
end

---@return moonbox.ImageRecord
function Pull:record()
  local source, layers, seen, size = self.source, {}, {}, 0
  for index = #source.blobs, 1, -1 do
    local digest = assert(source.blobs[index].content)
    local facts = assert(state.read(factsPath(digest)))
    -- overlayfs takes no folder twice, and the upper copy hides all of the lower.
    if not seen[digest] then
      seen[digest], layers[#layers + 1], size = true, digitsOf(digest), size + facts.size
    end
    if facts.hidesAll then -- which overlayfs ignores on a layer's root
      break
    end
  end
  local env = require("moonbox.core.json").array(source.env)
  return { id = digitsOf(source.id or layers[1]), layers = layers, env = env, user = source.user, size = size }
end

---@param name moonbox.ImageName
---@param folder string
---@param userOf fun(record: moonbox.ImageRecord, layers: string[]): moonbox.NativeUser
local function run(name, folder, userOf)
  local self =
    setmetatable({ name = name, folder = folder, fetched = {}, source = openSource(name, folder) }, Pull)
  local plain = owners.nameFor(require("moonbox.host.ids").ROOT)
  self:addLayers(plain)
  local record = self:record()
  if self.source.id == nil then
    self.source.blobs[1].content = nil
  end
  local mapping = owners.nameFor(userOf(record, assert(store.layers(record, plain))))
  if mapping ~= plain then
    self:addLayers(mapping)
  end
  state.write(store.path("records/" .. record.id .. ".json"), record)
  state.write(
    store.path("names/" .. name.key .. ".json"),
    { name = name.full, id = record.id, stamp = name.stamp, pulledAt = system.time() }
  )
end

---Pulls an image, unless another caller has done so meanwhile.
---@param name moonbox.ImageName
---@param userOf fun(record: moonbox.ImageRecord, layers: string[]): moonbox.NativeUser
---@param take fun(): string? Gives its pin, if it is there. Runs while nothing can remove the image.
---@param refresh? boolean
---@return string
function pull.run(name, userOf, take, refresh)
  local folder = store.path("incoming/" .. name.key)
  local _ <close> = state.claim(folder, "another caller that pulls " .. name.full)
  local _ <close> = tasks.defer(function()
    pcall(rights.remove, folder)
  end)
  store.lock():close() -- a collection that has not seen this pull is over now
  local taken = not refresh and take()
  if taken then
    return taken
  end
  for _, debris in ipairs(fs.list(folder) or {}) do
    rights.remove(folder .. "/" .. debris)
  end
  local ok, failure = tasks.try(run, name, folder, userOf)
  if not ok and errors.is(failure) and failure.code ~= "cancelled" then
    failure.message = ("cannot get the image %s: %s"):format(name.full, failure.message)
  end
  return ok and assert(take()) or error(failure, 0)
end

return pull
