---What a kubeconfig's user and cluster make of each request: its headers and its TLS.
local errors = require "moonbox.errors"
local fs = require "moonbox.core.fs"
local json = require "moonbox.core.json"
local system = require "moonbox.core.system"
local tables = require "moonbox.tables"
local tasks = require "moonbox.tasks"

local credentials = {}

local PLUGIN_PATIENCE_MS = 120000
local RENEW_EARLY_MS = 10000

---@param entry table
---@param key string
---@return string? # The text of `key-data`, or of the file `key`.
local function pem(entry, key)
  local data, path = entry[key .. "-data"], entry[key]
  if not (data or path) then
    return nil
  end
  local text = data and require("moonbox.extension.base64").decode(tostring(data))
    or not data and fs.readFile(path)
  if not (text and text:find "%-%-%-%-%-BEGIN ") then
    errors.raise(
      "provider_misconfigured",
      ("the kubeconfig's %s is %s"):format(
        data and key .. "-data" or key .. " " .. path,
        (text or data) and "not PEM" or "missing"
      )
    )
  end
  return text --[[@as string]]
end

---@param access moonbox.kubernetes.Access
---@return table<string, string>
local function pluginEnvironment(access)
  local exec, cluster, env = access.user.exec, access.cluster, {}
  for _, variable in ipairs(exec.env or {}) do
    env[variable.name] = tostring(variable.value == nil and "" or variable.value)
  end
  local about = { interactive = false }
  if exec.provideClusterInfo then
    local roots = pem(cluster, "certificate-authority")
    about.cluster =
      { ["certificate-authority-data"] = roots and require("moonbox.extension.base64").encode(roots) }
    for _, key in ipairs { "server", "tls-server-name", "insecure-skip-tls-verify", "proxy-url" } do
      about.cluster[key] = cluster[key]
    end
    for _, item in ipairs(cluster.extensions or {}) do
      about.cluster.config = item.name == "client.authentication.k8s.io/exec" and item.extension
        or about.cluster.config
    end
  end
  env.KUBERNETES_EXEC_INFO =
    json.encode { apiVersion = exec.apiVersion, kind = "ExecCredential", spec = about }
  return env
end

---@param access moonbox.kubernetes.Access
---@return { token?: string, clientCertificateData?: string, clientKeyData?: string, expirationTimestamp?: string }
local function runPlugin(access)
  local exec = access.user.exec
  ---@param problem string
  ---@param hint? string
  local function fail(problem, hint)
    errors.raise("authentication", ("the kubeconfig's plugin %s %s"):format(exec.command, problem), hint)
  end
  if exec.interactiveMode == "Always" then
    fail("needs a terminal, which moonbox does not give it")
  end
  local argv = { exec.command }
  for index, argument in ipairs(exec.args or {}) do
    argv[index + 1] = tostring(argument)
  end
  local started, result = pcall(
    require("moonbox.host.process").run,
    { argv = argv, env = pluginEnvironment(access), timeoutMs = PLUGIN_PATIENCE_MS }
  )
  if not started and (errors.is(result, "cancelled") or errors.is(result, "timeout")) then
    error(result, 0)
  elseif not started then
    fail("does not start: " .. tostring(result), exec.installHint)
  elseif result.exitCode ~= 0 then
    fail((result.timedOut and "timed out: " or "failed: ") .. (result.stderr:sub(-500):match "^.*%S" or ""))
  end
  local status = tables.orEmpty(tables.orEmpty(errors.orNil(json.decode, result.stdout)).status)
  if not (status.token or status.clientCertificateData) then
    fail "printed no ExecCredential with a token or a certificate"
  end
  return status
end

---@param access moonbox.kubernetes.Access
---@return fun(refused?: boolean): table # What the plugin last gave, while that holds.
local function pluginCache(access)
  local status, expiresAt, turn = nil, 0, tasks.mutex()
  return function(refused)
    local before = status
    local _ <close> = turn:hold()
    if not status or (status == before and (refused or system.time() > expiresAt)) then
      status = runPlugin(access)
      expiresAt = (require("moonbox.timestamp").parse(status.expirationTimestamp) or math.huge)
        - RENEW_EARLY_MS
    end
    return status
  end
end

---@param user table
local function refuseUnsupported(user)
  -- To pass over `as` would act with other rights than kubectl does.
  for _, key in ipairs { "auth-provider", "username", "as", "as-uid", "as-groups" } do
    if user[key] then
      errors.raise(
        "provider_misconfigured",
        ("moonbox does not support a kubeconfig user's %s"):format(key),
        "use a token, a client certificate or an exec plugin"
      )
    end
  end
end

---The parts of a moonbox.api.Service that follow from the kubeconfig.
---@param access moonbox.kubernetes.Access
---@return { url: string, headers: (fun(refused: boolean): table), transport: fun(): table }
function credentials.of(access)
  local cluster, user = access.cluster, access.user
  refuseUnsupported(user)
  local url, connectTo = cluster.server, nil
  if cluster["tls-server-name"] then
    local server = assert(require("moonbox.extension.http").parseUrl(url))
    connectTo = server.host .. ":" .. server.port
    url = ("%s://%s:%s%s"):format(
      server.scheme,
      cluster["tls-server-name"],
      server.port,
      url:match "//[^/]*(.*)"
    )
  end
  local roots, cert, key =
    pem(cluster, "certificate-authority"), pem(user, "client-certificate"), pem(user, "client-key")
  local fromPlugin = user.exec and pluginCache(access) or function()
    return {}
  end
  return {
    url = url,
    headers = function(refused)
      -- The file is read each time, since the kubelet replaces a pod's token.
      local token = user.tokenFile and fs.readFile(user.tokenFile) or user.token or fromPlugin(refused).token
      return { authorization = token and "Bearer " .. tostring(token):match "^%s*(.-)%s*$" }
    end,
    transport = function()
      return {
        ca = roots,
        cert = cert or fromPlugin().clientCertificateData,
        key = key or fromPlugin().clientKeyData,
        insecure = cluster["insecure-skip-tls-verify"] == true,
        connectTo = connectTo,
        proxy = cluster["proxy-url"],
        maxRedirects = 0,
      }
    end,
  }
end

return credentials
