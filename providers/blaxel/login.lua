---Blaxel's credentials, from the environment or from the file of `bl login`.
local base64 = require "moonbox.extension.base64"
local hosted = require "moonbox.hosted"
local moonbox = require "moonbox"
local tables = require "moonbox.tables"

local login = {}

login.HINT = "run `bl login WORKSPACE`, or set BL_WORKSPACE and BL_API_KEY"

local API_VERSION = "2026-04-28"
local LARGEST_FILE = 1 << 20

---@class moonbox.blaxel.Login
---@field url string The control plane.
---@field workspace string
---@field headers fun(refused: boolean): table<string, string>

---@param problem string
local function refuse(problem)
  moonbox.errors.raise("provider_misconfigured", problem, login.HINT)
end

---@param context moonbox.ProviderContext
---@param name? string
---@return { name: string, env?: string, credentials: table }
local function fromFile(context, name)
  local path = (hosted.variable(context, "HOME") or "") .. "/.blaxel/config.yaml"
  local text = require("moonbox.core.fs").readFile(path, LARGEST_FILE)
    or refuse "there are no credentials for Blaxel"
  local ok, settings = pcall(require("moonbox.extension.yaml").decode, text)
  if not ok then
    refuse(("%s is damaged: %s"):format(path, settings.message))
  end
  name = name
    or tables.orEmpty(tables.orEmpty(settings).context).workspace
    or refuse(path .. " names no current workspace")
  for _, workspace in ipairs(tables.orEmpty(tables.orEmpty(settings).workspaces)) do
    if tables.orEmpty(workspace).name == name then
      return { name = name, env = workspace.env, credentials = tables.orEmpty(workspace.credentials) }
    end
  end
  return refuse(("%s has no login for the workspace %s"):format(path, name)) --[[@as table]]
end

---@param value any
---@return string?
local function given(value)
  return type(value) == "string" and value ~= "" and value or nil
end

---A token is renewed half way through its life.
---@param token? string
---@return boolean
local function isYoung(token)
  local encoded = (token or ""):match "^[^.]*%.([^.]*)" or ""
  local _, claims = pcall(moonbox.json.decode, base64.decodeUrl(encoded) or "")
  local issued, expires = tonumber(tables.orEmpty(claims).iat), tonumber(tables.orEmpty(claims).exp)
  return issued ~= nil and expires ~= nil and os.time() < (issued + expires) / 2
end

---@param url string
---@param credentials table
---@return string
local function fetchToken(url, credentials)
  local client = given(credentials.clientCredentials)
  local answer, failure = moonbox.api.client({ name = "Blaxel", url = url, loginHint = login.HINT }):call {
    path = "/oauth/token",
    headers = { authorization = client and "Basic " .. client },
    json = client and { grant_type = "client_credentials" } or {
      grant_type = "refresh_token",
      device_code = credentials.device_code,
      refresh_token = credentials.refresh_token,
    },
    secrets = { credentials.device_code, credentials.refresh_token },
    action = "cannot renew the login",
    repeatable = true,
    tolerate = { 400 },
  }
  local token = answer and given(answer.access_token)
  if not token then
    moonbox.errors.raise(
      "authentication",
      answer and "Blaxel gave no token for the login" or failure.message,
      login.HINT
    )
  end
  return token --[[@as string]]
end

---@param url string
---@param credentials table
---@return fun(refused: boolean): string
local function tokenSource(url, credentials)
  local token, turn = given(credentials.access_token), require("moonbox.tasks").mutex()
  return function(refused)
    if given(credentials.apiKey) then
      return credentials.apiKey
    end
    local _ <close> = turn:hold()
    token = not refused and isYoung(token) and token or fetchToken(url, credentials)
    return token
  end
end

---Sends nothing.
---@param context moonbox.ProviderContext
---@return moonbox.blaxel.Login
function login.find(context)
  local credentials = {
    apiKey = hosted.variable(context, "BL_API_KEY"),
    clientCredentials = hosted.variable(context, "BL_CLIENT_CREDENTIALS"),
  }
  local name = hosted.variable(context, "BL_WORKSPACE")
  local workspace = next(credentials)
      and { name = name or refuse "BL_WORKSPACE is not set", credentials = credentials }
    or fromFile(context, name)
  credentials = workspace.credentials
  if
    not (given(credentials.apiKey) or given(credentials.clientCredentials) or given(credentials.device_code))
  then
    refuse(("the login for the workspace %s holds no credentials"):format(workspace.name))
  end
  local stage = hosted.variable(context, "BL_ENV") or given(workspace.env) or "prod"
  local url = hosted.variable(context, "BL_API_URL")
    or ("https://api.blaxel.%s/v0"):format(stage == "prod" and "ai" or "dev")
  local token = tokenSource(url, credentials)
  return {
    url = url,
    workspace = workspace.name,
    headers = function(refused)
      return {
        ["x-blaxel-authorization"] = "Bearer " .. token(refused),
        ["x-blaxel-workspace"] = workspace.name,
        ["blaxel-version"] = hosted.variable(context, "BL_API_VERSION") or API_VERSION,
      }
    end,
  }
end

return login
