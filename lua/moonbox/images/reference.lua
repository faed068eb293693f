---The names of images in registries.
local errors = require "moonbox.errors"

local reference = {}

reference.DEFAULT_REGISTRY = "docker.io"

---@class moonbox.ImageReference
---@field registry string With its port, if it has one.
---@field repository string
---@field version string A digest, or else a tag.
---@field full string The same for every way to write it.

---@param text any
---@return boolean
function reference.isDigest(text)
  return type(text) == "string" and #text == 71 and text:find "^sha256:[0-9a-f]+$" ~= nil
end

---@param registry string
---@return string
function reference.normalRegistry(registry)
  registry = registry:lower()
  local isDefault = registry == "index.docker.io" or registry == "registry-1.docker.io"
  return isDefault and reference.DEFAULT_REGISTRY or registry
end

---What Docker files a registry's login under.
---@param registry string
---@return string
function reference.loginName(registry)
  return registry == reference.DEFAULT_REGISTRY and "https://index.docker.io/v1/" or registry
end

---@param registry string
---@return boolean
local function isHostAndPort(registry)
  local host = registry:gsub(":%d+$", "")
  return host:find "^%w[%w.-]*$" ~= nil or host:find "^%[[%x:]+%]$" ~= nil
end

---@param repository string
---@return boolean
local function isRepository(repository)
  for part in (repository .. "/"):gmatch "([^/]*)/" do
    if not (part:find "^[%l%d][%l%d._-]*$" and part:find "%w$") then
      return false
    end
  end
  return #repository <= 255
end

---@param text string As in "debian:12" or "registry.test:5000/team/tool@sha256:...".
---@return moonbox.ImageReference
function reference.parse(text)
  local function refuse(cause)
    errors.raise(
      "invalid_options",
      ("%q is not an image: %s"):format(text:sub(1, 300), cause),
      'write "host", "oci:DIR", "tar:FILE" or [REGISTRY/]NAME[:TAG][@DIGEST]'
    )
  end
  local name, digest = text:match "^([^@]*)@(.*)$"
  name = name or text
  local registry, rest = name:match "^([^/]*)/(.*)$"
  if not (registry and (registry:find "[.:%u]" or registry == "localhost")) then
    registry, rest = reference.DEFAULT_REGISTRY, name
  end
  registry = reference.normalRegistry(registry)
  local repository, tag = rest:match "^([^:]*):(.*)$"
  repository, tag = repository or rest, tag or "latest"
  if text:find "^%a+://" then
    refuse "it has a scheme"
  elseif not isHostAndPort(registry) then
    refuse "it does not start with a registry's host name"
  elseif not isRepository(repository) then
    refuse "a name has lower-case letters and digits, with . _ - or / between them"
  elseif #tag > 128 or not tag:find "^[%w_][%w._-]*$" then
    refuse "a tag has up to 128 letters, digits and . _ -"
  elseif digest and not reference.isDigest(digest) then
    refuse "a digest is sha256: and 64 lower-case hexadecimal digits"
  end
  if registry == reference.DEFAULT_REGISTRY and not repository:find "/" then
    repository = "library/" .. repository
  end
  local full = registry .. "/" .. repository .. (digest and "@" .. digest or ":" .. tag)
  return { registry = registry, repository = repository, version = digest or tag, full = full }
end

return reference
