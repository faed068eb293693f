---Images in files of this machine: an OCI layout, the output of `docker save`, a root filesystem.
local archive = require "moonbox.extension.archive"
local errors = require "moonbox.errors"
local fs = require "moonbox.core.fs"
local json = require "moonbox.core.json"
local manifests = require "moonbox.images.manifests"
local paths = require "moonbox.paths"
local tables = require "moonbox.tables"

local files = {}

local NAMES_TO_JUDGE_BY = 8

---@param blob moonbox.ImageBlob
---@param _ string
---@param progress fun(bytes: integer)
---@return string
local function fetch(blob, _, progress)
  local path = assert(blob.path)
  if not blob.digest then
    progress(blob.size)
    return path
  end
  local file <close>, hash = fs.open(path), archive.sha256()
  for chunk in file:chunks() do
    hash:add(chunk)
    progress(#chunk)
  end
  manifests.checkDigest(blob.digest, hash:digest())
  return path
end

---@param description moonbox.ImageDescription
---@return moonbox.ImageSource
local function asSource(description)
  local source = description --[[@as moonbox.ImageSource]]
  source.fetch = fetch
  return source
end

---@param folder string
---@param name any
---@param confined? boolean The folder came from an archive, whose links must not lead out.
---@return string
local function member(folder, name, confined)
  local path = type(name) == "string" and not name:find "%z" and fs.realPath(folder .. "/" .. name)
  if
    not path
    or fs.stat(path).type ~= "file"
    or (confined and not paths.isInside(path, fs.realPath(folder) or folder))
  then
    errors.raise("not_found", "it lacks the file " .. tostring(name))
  end
  return path --[[@as string]]
end

---@param path string
---@return string
local function document(path)
  if assert(fs.stat(path)).size > manifests.LARGEST_DOCUMENT then
    manifests.refuse(("%s is over the limit of %d MiB"):format(path, manifests.LARGEST_DOCUMENT >> 20))
  end
  return assert(fs.readFile(path, manifests.LARGEST_DOCUMENT))
end

---The entries that have the tag, or all of them if they are one image.
---@param entries table[]
---@param tag? string
---@param namesOf fun(entry: table): any[]
---@return table[]
local function tagged(entries, tag, namesOf)
  local chosen, known, firstNames = {}, {}, {}
  for _, entry in ipairs(entries) do
    local names, matches = namesOf(tables.orEmpty(entry)), not tag
    for _, name in ipairs(names) do
      known[#known + 1] = tostring(name)
      matches = matches or name == tag
    end
    firstNames[names[1] or false] = true
    chosen[#chosen + 1] = matches and tables.orEmpty(entry) or nil
  end
  firstNames[false] = nil
  if not chosen[1] or (not tag and next(firstNames, (next(firstNames)))) then
    manifests.refuse(
      tag and "it holds no image named " .. tag
        or chosen[1] and "it holds several images"
        or "it holds no image",
      known[1]
        and "add a colon and one of these names: " .. table.concat(known, ", ", 1, math.min(#known, 20))
    )
  end
  return chosen
end

---@param folder string
---@param tag? string
---@param confined? boolean
---@return moonbox.ImageSource
function files.openLayout(folder, tag, confined)
  local function blobPath(digest)
    return member(folder, "blobs/" .. digest:gsub(":", "/"), confined)
  end
  local index = manifests.decode(document(member(folder, "index.json", confined)), "index.json")
  local entries = tagged(tables.orEmpty(index.manifests), tag, function(entry)
    return { tables.orEmpty(entry.annotations)["org.opencontainers.image.ref.name"] }
  end)
  local description = manifests.resolve(json.encode { manifests = entries }, function(digest)
    return document(blobPath(digest))
  end)
  for _, blob in ipairs(description.blobs) do
    blob.path = blobPath(blob.digest)
  end
  return asSource(description)
end

---@param folder string
---@param tag? string
---@return moonbox.ImageSource
local function openSaved(folder, tag)
  local list = manifests.decode(document(member(folder, "manifest.json", true)), "manifest.json")
  local entries = tagged(list, tag, function(entry)
    return tables.orEmpty(entry.RepoTags)
  end)
  if entries[2] then
    manifests.refuse("it holds several images", "save one alone")
  end
  local blobs = {}
  for index, name in ipairs(tables.orEmpty(entries[1].Layers)) do
    local path = member(folder, name, true)
    blobs[index] = { path = path, size = fs.stat(path).size }
  end
  return asSource(manifests.describe(document(member(folder, entries[1].Config, true)), blobs))
end

local imageMembers = {
  blobs = true,
  ["index.json"] = true,
  ["manifest.json"] = true,
  ["oci-layout"] = true,
  repositories = true,
}

---@param path string
---@return boolean
local function holdsImage(path)
  local seen = false
  for _, name in ipairs(archive.firstNames(path, NAMES_TO_JUDGE_BY)) do
    local top = name:gsub("^%.?/", ""):match "^[^/]*"
    if imageMembers[top] or top:find(("%x"):rep(64)) then
      seen = true
    elseif top ~= "" and top ~= "." then
      return false
    end
  end
  return seen
end

---@param path string
---@param tag? string
---@param unpack fun(): string Unpacks the archive as it is, and gives the folder.
---@return moonbox.ImageSource
function files.openTar(path, tag, unpack)
  if holdsImage(path) then
    local folder = unpack()
    return fs.stat(folder .. "/manifest.json") and openSaved(folder, tag)
      or files.openLayout(folder, tag, true)
  elseif tag then
    manifests.refuse("it is a root filesystem, with no image named " .. tag)
  end
  return asSource { blobs = { { path = path, size = fs.stat(path, true).size } }, env = {} }
end

return files
