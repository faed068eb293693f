---Reads manifests and blobs from a registry, by the OCI distribution protocol.
local errors = require "moonbox.errors"
local fs = require "moonbox.core.fs"
local http = require "moonbox.http"
local json = require "moonbox.core.json"
local manifests = require "moonbox.images.manifests"
local paths = require "moonbox.paths"
local references = require "moonbox.images.reference"
local retry = require "moonbox.api.retry"
local tables = require "moonbox.tables"
local url = require "moonbox.network.url"

local registry = {}

local TRIES, FIRST_PAUSE_MS, LONGEST_PAUSE_MS, SILENCE_MS = 5, 100, 30000, 60000

local ACCEPT = table.concat({
  "application/vnd.oci.image.index.v1+json",
  "application/vnd.oci.image.manifest.v1+json",
  "application/vnd.docker.distribution.manifest.list.v2+json",
  "application/vnd.docker.distribution.manifest.v2+json",
}, ", ")

---@class moonbox.RegistryClient
---@field reference moonbox.ImageReference
---@field origin string
---@field caFile? string
---@field authorization? string
---@field login? moonbox.RegistryLogin
local Client = {}
Client.__index = Client

---@param host string With or without a port.
---@return boolean
local function isLoopback(host)
  return url.isLoopback((host:gsub(":%d+$", "")))
end

---Calls `attempt` again while it fails in a way that may pass.
---@param attempt function
---@return any
local function withRetries(attempt)
  local try = 0
  while true do
    try = try + 1
    local ok, result = pcall(attempt)
    local failure = result --[[@as any]]
    if ok then
      return result
    elseif try == TRIES or not (errors.is(failure, "unavailable") or errors.is(failure, "timeout")) then
      error(failure, 0)
    end
    require("moonbox.core.task").sleep(
      math.min(failure.pauseMs or FIRST_PAUSE_MS << (try - 1), LONGEST_PAUSE_MS)
    )
  end
end

---@param response moonbox.http.Response
---@return table
local function jsonOf(response)
  return tables.orEmpty(errors.orNil(json.decode, response:readAll()))
end

---Raises for a response that is no success.
---@param response moonbox.http.Response
function Client:refuse(response)
  local _ <close> = response
  local status, host, listed = response.status, self.reference.registry, jsonOf(response).errors
  local said = type(listed) == "table" and type(listed[1]) == "table" and listed[1].message
  local code = (status == 401 or status == 403) and "authentication"
    or status == 404 and "not_found"
    or retry.isTransient(status) and "unavailable"
    or "io_failed"
  local failure = errors.new(
    code,
    ("%s answered %d%s"):format(host, status, type(said) == "string" and ": " .. said:sub(1, 300) or ""),
    code == "authentication" and ("check the image's name, and log in with `docker login %s`"):format(host)
      or nil
  ) --[[@as table]]
  failure.pauseMs = retry.parseDelay(response.headers["retry-after"])
  error(failure)
end

---@param options table
---@return moonbox.http.Response
function Client:open(options)
  options.caFile, options.idleTimeoutMs = self.caFile, SILENCE_MS
  options.maxBodyBytes = manifests.LARGEST_DOCUMENT
  return http.open(options)
end

---@param parameters table<string, string> Of a Bearer challenge.
---@return string
function Client:fetchToken(parameters)
  local realm, login = parameters.realm or "", assert(self.login)
  if
    not (
      realm:find "^https://"
      or isLoopback(self.reference.registry) and isLoopback(realm:match "^http://([^/]*)" or "")
    )
  then
    errors.raise(
      "authentication",
      ("%s asks for a login at %q, which is not HTTPS"):format(self.reference.registry, realm)
    )
  end
  local query =
    { service = parameters.service, scope = ("repository:%s:pull"):format(self.reference.repository) }
  local request =
    { url = realm, query = query, headers = { authorization = login.basic and "Basic " .. login.basic } }
  if login.refreshToken then
    local form = "grant_type=refresh_token&client_id=moonbox&refresh_token=%s&service=%s&scope=%s"
    request = {
      url = realm,
      maxRedirects = 0,
      headers = { ["content-type"] = "application/x-www-form-urlencoded" },
      body = form:format(
        http.escape(login.refreshToken),
        http.escape(query.service or ""),
        http.escape(query.scope)
      ),
    }
  end
  local response <close> = self:open(request)
  if response.status ~= 200 then
    self:refuse(response)
  end
  local answer = jsonOf(response)
  local token = answer.token ~= "" and answer.token or answer.access_token
  return type(token) == "string" and token or error(errors.new("authentication", realm .. " gave no token"))
end

---@param challenge string
function Client:authenticate(challenge)
  self.login = self.login or require("moonbox.images.credentials").find(self.reference.registry)
  local bearer = challenge:match "%f[%w][Bb][Ee][Aa][Rr][Ee][Rr]%s+(.*)"
  if not bearer then
    self.authorization = self.login.basic and "Basic " .. self.login.basic
    return
  end
  local parameters = {}
  for _, pattern in ipairs { '(%w+)%s*=%s*"([^"]*)"', '(%w+)%s*=%s*([^",%s]+)' } do
    for key, value in bearer:gmatch(pattern) do
      parameters[key:lower()] = parameters[key:lower()] or value
    end
  end
  self.authorization = "Bearer " .. self:fetchToken(parameters)
end

---@param path string
---@param headers table<string, string?>
---@return moonbox.http.Response # A success.
function Client:get(path, headers)
  local function send()
    headers.authorization = self.authorization
    return self:open {
      url = ("%s/v2/%s/%s"):format(self.origin, self.reference.repository, path),
      headers = headers,
    }
  end
  local response = send()
  -- A token may have expired. A host that a redirect led to is never given the login.
  if response.status == 401 and response.url:sub(1, #self.origin + 1) == self.origin .. "/" then
    response:close()
    self:authenticate(response.headers["www-authenticate"] or "")
    response = send()
  end
  if response.status ~= 200 and response.status ~= 206 then
    self:refuse(response)
  end
  return response
end

---@param path string
---@return string
function Client:read(path)
  return withRetries(function()
    local response <close> = self:get(path, { accept = path:find "^manifests" and ACCEPT or nil })
    return response:readAll()
  end)
end

---Goes on from where a broken transfer stopped.
---@param blob moonbox.ImageBlob
---@param path string
---@param progress fun(bytes: integer)
function Client:download(blob, path, progress)
  local file <close> = fs.open(path, "w")
  local hash, size = require("moonbox.extension.archive").sha256(), 0
  withRetries(function()
    local response <close> =
      self:get("blobs/" .. blob.digest, { range = size > 0 and ("bytes=%d-"):format(size) or nil })
    local repeated = response.status == 200 and size or 0
    for chunk in response:chunks() do
      local fresh = repeated > 0 and chunk:sub(repeated + 1) or chunk
      repeated, size = repeated - (#chunk - #fresh), size + #fresh
      if size > blob.size then
        errors.raise("io_failed", ("the blob %s is larger than its manifest says"):format(blob.digest))
      end
      hash:add(fresh)
      file:write(fresh)
      progress(#fresh)
      if size == blob.size then
        return
      end
    end
    if size < blob.size then
      errors.raise("unavailable", ("the blob %s was cut short"):format(blob.digest))
    end
  end)
  manifests.checkDigest(blob.digest, hash:digest())
end

---As for Docker, only a registry on this machine may do without TLS.
---@param host string
---@return string
local function originOf(host)
  local secure = "https://"
    .. (host == references.DEFAULT_REGISTRY and "registry-1.docker.io" or host:gsub(":443$", ""))
  if not isLoopback(host) then
    return secure
  end
  local ok, answer =
    pcall(http.request, { url = "http://" .. host .. "/v2/", maxRedirects = 0, timeoutMs = SILENCE_MS })
  if errors.is(answer, "cancelled") then
    error(answer)
  end
  return ok and answer.status ~= 400 and "http://" .. host or secure -- 400 is how TLS servers answer plain HTTP
end

---@param host string
---@return string?
local function ownRoots(host)
  for _, folder in ipairs { paths.dockerSettings(), "/etc/docker" } do
    local path = errors.orNil(fs.realPath, ("%s/certs.d/%s/ca.crt"):format(folder, host))
    if path then
      return path
    end
  end
end

---@param reference moonbox.ImageReference
---@return moonbox.ImageSource
function registry.open(reference)
  local host = reference.registry
  local client =
    setmetatable({ reference = reference, origin = originOf(host), caFile = ownRoots(host) }, Client)
  local top = client:read("manifests/" .. reference.version)
  if references.isDigest(reference.version) then
    manifests.checkText(reference.version, top)
  end
  local source = manifests.resolve(top, function(digest, kind)
    return client:read(kind .. "/" .. digest)
  end) --[[@as moonbox.ImageSource]]
  function source.fetch(blob, path, progress)
    client:download(blob, path, progress)
    return path
  end
  return source
end

return registry
