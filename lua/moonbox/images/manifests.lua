---The documents that describe an image: indexes, manifests and configurations. They come from
---strangers, so each field is checked before use.
local errors = require "moonbox.errors"
local json = require "moonbox.core.json"
local references = require "moonbox.images.reference"
local system = require "moonbox.core.system"
local tables = require "moonbox.tables"

local manifests = {}

manifests.LARGEST_DOCUMENT = 4 << 20

local DEEPEST_INDEX, MOST_LAYERS, MOST_LAYER_GIB = 4, 256, 128

---@class moonbox.ImageBlob
---@field digest? string Of the blob as it is stored.
---@field size integer
---@field content? string The digest of its tar without compression, under which a layer is kept.
---@field path? string Of a blob that is a file of this machine.

---@class moonbox.ImageDescription
---@field id? string The digest of its configuration. A plain root filesystem has none.
---@field blobs moonbox.ImageBlob[] The layers, lowest first.
---@field env string[]
---@field user? string

---@class moonbox.ImageSource: moonbox.ImageDescription
---@field fetch fun(blob: moonbox.ImageBlob, path: string, progress: fun(bytes: integer)): string Gives a checked file, at `path` if it has to make one.

---@param cause string
---@param hint? string
function manifests.refuse(cause, hint)
  errors.raise("invalid_options", cause, hint)
end

---@param expected string
---@param actual string
function manifests.checkDigest(expected, actual)
  if expected ~= actual then
    errors.raise("io_failed", ("what should have the digest %s has %s"):format(expected, actual))
  end
end

---@param digest string
---@param text string
---@return string
function manifests.checkText(digest, text)
  manifests.checkDigest(digest, "sha256:" .. system.sha256(text))
  return text
end

---@param text string
---@param what string
---@return table
function manifests.decode(text, what)
  local ok, value = pcall(json.decode, text)
  if not ok or type(value) ~= "table" then
    manifests.refuse(("its %s is not JSON"):format(what))
  end
  return value
end

---@param digest any
---@return string
local function checked(digest)
  if not references.isDigest(digest) then
    manifests.refuse(("%s is no SHA-256 digest"):format(tostring(digest):sub(1, 140)))
  end
  return digest
end

---@param platform table
---@return string
local function platformName(platform)
  return tostring(platform.os) .. "/" .. tostring(platform.architecture)
end

---@return string
local function ownPlatform()
  return "linux/" .. require("moonbox.extension.archive").architecture
end

---The entry of an index for this machine. A variant may need a newer processor, so the plainest wins.
---@param entries table[]
---@return table
local function choose(entries)
  local offered, best, bestVariant = {}, nil, nil
  for _, entry in ipairs(entries) do
    local platform = tables.orEmpty(tables.orEmpty(entry).platform)
    local name = platform.os and platformName(platform) or ownPlatform()
    local variant = type(platform.variant) == "string" and platform.variant or platform.os and "" or "~"
    if name == ownPlatform() and not (bestVariant and bestVariant <= variant) then
      best, bestVariant = tables.orEmpty(entry), variant
    end
    offered[#offered + 1] = name ~= "unknown/unknown" and #offered < 20 and name or nil
  end
  if not best then
    manifests.refuse(
      ("it has nothing for %s, only for %s"):format(
        ownPlatform(),
        offered[1] and table.concat(offered, ", ") or "no platform"
      )
    )
  end
  return best --[[@as table]]
end

---@param configText string
---@param blobs moonbox.ImageBlob[]
---@return moonbox.ImageDescription
function manifests.describe(configText, blobs)
  local config = manifests.decode(configText, "configuration")
  local contents, settings =
    tables.orEmpty(tables.orEmpty(config.rootfs).diff_ids), tables.orEmpty(config.config)
  if #blobs == 0 or #contents ~= #blobs then
    manifests.refuse(
      ("it has %d layers and its configuration lists %d, so it is no image that can run"):format(
        #blobs,
        #contents
      )
    )
  elseif #blobs > MOST_LAYERS then
    manifests.refuse(("it is over the limit of %d layers"):format(MOST_LAYERS))
  elseif config.os and config.architecture and platformName(config) ~= ownPlatform() then
    manifests.refuse(("it is for %s, and this machine is %s"):format(platformName(config), ownPlatform()))
  end
  for index, blob in ipairs(blobs) do
    blob.content = checked(contents[index])
  end
  local env = {}
  for _, variable in ipairs(tables.orEmpty(settings.Env)) do
    env[#env + 1] = type(variable) == "string" and variable:find "^[^=%z]+=%Z*$" and variable or nil
  end
  local user = type(settings.User) == "string" and settings.User:match "^%Z+$" or nil
  return { id = "sha256:" .. system.sha256(configText), blobs = blobs, env = env, user = user }
end

---Follows an index or a manifest to the image for this machine.
---@param text string
---@param read fun(digest: string, kind: "manifests"|"blobs"): string
---@return moonbox.ImageDescription
function manifests.resolve(text, read)
  local function fetch(descriptor, kind)
    local digest = checked(tables.orEmpty(descriptor).digest)
    return manifests.checkText(digest, read(digest, kind))
  end
  local document = manifests.decode(text, "manifest")
  for _ = 1, DEEPEST_INDEX do
    if type(document.manifests) == "table" then
      document = manifests.decode(fetch(choose(document.manifests), "manifests"), "manifest")
    end
  end
  if document.schemaVersion == 1 then
    manifests.refuse("its manifest has Docker's old schema 1", "push it again with a current tool")
  elseif type(document.layers) ~= "table" then
    manifests.refuse "its manifest lists no layers"
  end
  local blobs = {}
  for index, layer in ipairs(document.layers) do
    local size = math.type(tables.orEmpty(layer).size) and math.tointeger(layer.size)
    if not size or size < 0 then
      manifests.refuse "its manifest has a layer with no size"
    elseif size > MOST_LAYER_GIB << 30 then
      manifests.refuse(("it has a layer over the limit of %d GiB"):format(MOST_LAYER_GIB))
    end
    blobs[index] = { digest = checked(layer.digest), size = size }
  end
  return manifests.describe(fetch(document.config, "blobs"), blobs)
end

return manifests
