---Where the engine listens, by the rules of the `docker` command.
local errors = require "moonbox.errors"
local fs = require "moonbox.core.fs"
local json = require "moonbox.core.json"
local paths = require "moonbox.paths"
local tables = require "moonbox.tables"

local endpoint = {}

---@class moonbox.docker.Endpoint
---@field host string As DOCKER_HOST writes it.
---@field url string
---@field transport table Options of moonbox.http.
---@field isLocal boolean

---@param path string
---@return table
local function readJson(path)
  return tables.orEmpty(errors.orNil(json.decode, errors.orNil(fs.readFile, path) or "{}"))
end

---@return string? host
---@return string? certificates
local function ofContext()
  local folder = paths.dockerSettings()
  local name = paths.variable "DOCKER_CONTEXT" or readJson(folder .. "/config.json").currentContext
  if type(name) ~= "string" or name == "" or name == "default" then
    return nil
  end
  local key = require("moonbox.core.system").sha256(name)
  local ok, host = pcall(function()
    return readJson(("%s/contexts/meta/%s/meta.json"):format(folder, key)).Endpoints.docker.Host
  end)
  if not ok or type(host) ~= "string" then
    errors.raise("provider_misconfigured", ("there is no Docker context %q in %s"):format(name, folder))
  end
  local certificates = ("%s/contexts/tls/%s/docker"):format(folder, key)
  return host, fs.stat(certificates) and certificates
end

---A user's own engine comes before the machine's.
---@return string
local function ofUsualSockets()
  local own, sockets = paths.variable "XDG_RUNTIME_DIR", { "/var/run/docker.sock", "/run/podman/podman.sock" }
  if own then
    sockets = { own .. "/docker.sock", sockets[1], own .. "/podman/podman.sock", sockets[2] }
  end
  for _, path in ipairs(sockets) do
    if errors.orNil(fs.stat, path, true) then
      return "unix://" .. path
    end
  end
  return "unix:///var/run/docker.sock"
end

---@param certificates? string
---@return table
local function tcpOptions(certificates)
  ---@type table<string, any>
  local options = { proxy = false } -- a keeper has none of the caller's variables
  for key, name in
    pairs(certificates and { caFile = "ca.pem", certFile = "cert.pem", keyFile = "key.pem" } or {})
  do
    local path = paths.resolve(certificates .. "/" .. name)
    options[key] = fs.stat(path, true) and path
  end
  return options
end

---@param host? string
---@return moonbox.docker.Endpoint
function endpoint.find(host)
  local certificates
  host = host or paths.variable "DOCKER_HOST"
  if not host then
    host, certificates = ofContext()
  elseif paths.variable "DOCKER_TLS_VERIFY" or paths.variable "DOCKER_TLS" then
    certificates = paths.variable "DOCKER_CERT_PATH" or paths.dockerSettings()
  end
  host = (host or ofUsualSockets()):match "^%s*(.-)%s*$"
  local scheme, rest = host:match "^(%a+)://(.+)$"
  if scheme == "unix" then
    return {
      host = host,
      url = "http://docker",
      transport = { unixSocket = paths.resolve(rest) },
      isLocal = true,
    }
  elseif (scheme or "tcp") ~= "tcp" or host:find "^/" then
    errors.raise(
      "provider_misconfigured",
      ("cannot reach a Docker engine at %q"):format(host),
      scheme == "ssh" and "forward its socket, as with `ssh -L /tmp/docker.sock:/var/run/docker.sock`"
        or "write unix://PATH or tcp://HOST:PORT"
    )
  end
  local authority, path = (rest or host):match "^([^/]*)(.-)/?$"
  local name = authority:gsub(":%d+$", "")
  local port = authority:match ":(%d+)$" or certificates and "2376" or "2375"
  return {
    host = host,
    url = ("%s://%s:%s%s"):format(certificates and "https" or "http", name, port, path),
    transport = tcpOptions(certificates),
    isLocal = require("moonbox.network.url").isLoopback(name),
  }
end

return endpoint
