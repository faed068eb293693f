---What `docker login` has stored for a registry.
local errors = require "moonbox.errors"
local fs = require "moonbox.core.fs"
local json = require "moonbox.core.json"
local paths = require "moonbox.paths"
local reference = require "moonbox.images.reference"

local credentials = {}

local HELPER_TIMEOUT_MS = 60000

---@class moonbox.RegistryLogin
---@field basic? string The user and the password, in base64.
---@field refreshToken? string

---@param value any
---@return string?
local function text(value)
  return type(value) == "string" and value ~= "" and value or nil
end

---@param user any
---@param password any
---@return string?
local function basic(user, password)
  return text(user) and text(password) and require("moonbox.extension.base64").encode(user .. ":" .. password)
end

---@return table
local function configuration()
  local path = paths.dockerSettings() .. "/config.json"
  local contents = (fs.readFile(path) or ""):gsub("^\xEF\xBB\xBF", "")
  local ok, value = pcall(json.decode, contents:find "%S" and contents or "{}")
  if not ok or type(value) ~= "table" then
    errors.raise("provider_misconfigured", path .. " is no JSON object") -- the parser might quote a secret
  end
  return value
end

---An entry's key may be a URL.
---@param entries any
---@param registry string
---@return any
local function entryFor(entries, registry)
  local found
  for key, entry in pairs(type(entries) == "table" and entries or {}) do
    if reference.normalRegistry(tostring(key):gsub("^%a+://", ""):match "^[^/]*") == registry then
      found = key == registry and entry or found or entry
    end
  end
  return found
end

---@param helper string
---@param registry string
---@return moonbox.RegistryLogin?
local function askHelper(helper, registry)
  local program = "docker-credential-" .. helper
  local ok, result = pcall(require("moonbox.host.process").run, {
    argv = { program, "get" },
    stdin = reference.loginName(registry),
    timeoutMs = HELPER_TIMEOUT_MS,
  })
  if errors.is(result, "cancelled") then
    error(result)
  end
  local decoded, answer = pcall(json.decode, ok and result.exitCode == 0 and result.stdout or "")
  if decoded and type(answer) == "table" then
    return answer.Username == "<token>" and { refreshToken = text(answer.Secret) }
      or { basic = basic(answer.Username, answer.Secret) }
  elseif not (ok and result.stdout:find "credentials not found") then
    require("moonbox.messages").say(program .. " failed, so the pull goes on without its login")
  end
end

---@param registry string
---@return moonbox.RegistryLogin
function credentials.find(registry)
  local stored = configuration()
  local helper = text(entryFor(stored.credHelpers, registry)) or text(stored.credsStore)
  local entry = entryFor(stored.auths, registry)
  entry = type(entry) == "table" and entry or {}
  return helper and askHelper(helper, registry)
    or {
      basic = text(entry.auth) or basic(entry.username, entry.password),
      refreshToken = text(entry.identitytoken),
    }
end

return credentials
