---Finds the cluster, and who to be there: in kubeconfig files as kubectl reads them, or else in the
---service account of the pod that this runs in.
local errors = require "moonbox.errors"
local fs = require "moonbox.core.fs"
local paths = require "moonbox.paths"

local kubeconfig = {}

local LARGEST_FILE = 64 << 20
local SERVICE_ACCOUNT = "/var/run/secrets/kubernetes.io/serviceaccount"

---All that the environment decides, in a form that another process can be given.
---@class moonbox.kubernetes.Whereabouts
---@field files string[]
---@field isNamed? boolean The definition names the file, so it must exist.
---@field context? string
---@field namespace? string
---@field service? string The API server's URL, as a pod is told it.

---@class moonbox.kubernetes.Access
---@field context? string
---@field namespace string
---@field cluster table With kubeconfig's keys, and absolute paths. So is `user`.
---@field user table

local pathKeys = { "certificate-authority", "client-certificate", "client-key", "tokenFile" }

---@param message string
---@param hint? string
---@return any
local function refuse(message, hint)
  local failure = errors.new("provider_misconfigured", message, hint) --[[@as moonbox.api.Failure]]
  failure.unreached = true
  error(failure)
end

---@param options { kubeconfig?: string, context?: string, namespace?: string }
---@param resolvePath fun(path: string): string
---@return moonbox.kubernetes.Whereabouts
function kubeconfig.whereabouts(options, resolvePath)
  local files, home = {}, paths.variable "HOME"
  for path in (paths.variable "KUBECONFIG" or home and home .. "/.kube/config" or ""):gmatch "[^:]+" do
    files[#files + 1] = paths.resolve(path)
  end
  local host, port = paths.variable "KUBERNETES_SERVICE_HOST", paths.variable "KUBERNETES_SERVICE_PORT"
  return {
    files = options.kubeconfig and { resolvePath(options.kubeconfig) } or files,
    isNamed = options.kubeconfig ~= nil,
    context = options.context,
    namespace = options.namespace,
    service = host and ("https://%s:%s"):format(require("moonbox.network.pattern").join(host), port or 443),
  }
end

---@param path string
---@return table?
local function readFile(path)
  local text = fs.readFile(path, LARGEST_FILE)
  if not text then
    return nil
  end
  local ok, config = pcall(require("moonbox.extension.yaml").decode, text)
  if not ok or type(config or {}) ~= "table" then
    refuse(("the kubeconfig %s is malformed: %s"):format(path, ok and "it is no mapping" or config))
  end
  return config or {}
end

---To kubectl an empty text is no value, and a path starts at its file's folder.
---@param body any
---@param file string
---@return table
local function tidy(body, file)
  local folder, result = paths.split(file), {}
  for key, value in pairs(type(body) == "table" and body or {}) do
    result[key] = value ~= "" and value or nil
  end
  for _, key in ipairs(pathKeys) do
    result[key] = result[key] and paths.resolve(tostring(result[key]), folder)
  end
  local exec = result.exec
  if exec and (type(exec) ~= "table" or type(exec.command) ~= "string") then
    refuse(("the kubeconfig %s has an exec with no command"):format(file))
  elseif exec and exec.command:find "/" then
    exec.command = paths.resolve(exec.command, folder)
  end
  return result
end

---Of two files that give something, the first counts.
---@param files string[]
---@return table? # Nil where none of them exists.
local function merge(files)
  local merged, isFound = { cluster = {}, user = {}, context = {} }, false
  for _, file in ipairs(files) do
    local config = readFile(file)
    isFound, config = isFound or config ~= nil, config or {}
    merged.current = merged.current or config["current-context"] ~= "" and config["current-context"]
    for _, kind in ipairs { "cluster", "user", "context" } do
      local entries = config[kind .. "s"]
      for _, entry in ipairs(type(entries) == "table" and entries or {}) do
        if type(entry) == "table" and entry.name and not merged[kind][entry.name] then
          merged[kind][entry.name] = { entry[kind], file }
        end
      end
    end
  end
  return isFound and merged or nil
end

---@param merged table
---@param kind string
---@param name any
---@return table
local function pick(merged, kind, name)
  if not merged[kind][name] then
    local names = {}
    for known in pairs(merged[kind]) do
      names[#names + 1] = tostring(known)
    end
    table.sort(names)
    refuse(
      ("the kubeconfig has no %s %s"):format(kind, name and ("%q"):format(tostring(name)) or "in use"),
      names[1] and ("its %ss are %s"):format(kind, table.concat(names, ", "))
        or "set KUBECONFIG, or the option kubeconfig"
    )
  end
  return tidy(table.unpack(merged[kind][name]))
end

---@param where moonbox.kubernetes.Whereabouts
---@return moonbox.kubernetes.Access
local function ofServiceAccount(where)
  if not fs.stat(SERVICE_ACCOUNT .. "/token") then
    refuse("this pod has no service account token, and there is no kubeconfig")
  end
  return {
    namespace = where.namespace or (fs.readFile(SERVICE_ACCOUNT .. "/namespace") or "default"):match "%S+",
    cluster = { server = where.service, ["certificate-authority"] = SERVICE_ACCOUNT .. "/ca.crt" },
    user = { tokenFile = SERVICE_ACCOUNT .. "/token" },
  }
end

---@param where moonbox.kubernetes.Whereabouts
---@return moonbox.kubernetes.Access
function kubeconfig.load(where)
  local merged = merge(where.files)
  if not merged and where.service and not (where.isNamed or where.context) then
    return ofServiceAccount(where)
  elseif not merged then
    refuse(
      "there is no kubeconfig" .. (where.files[1] and " at " .. table.concat(where.files, " or ") or ""),
      "set KUBECONFIG, or the option kubeconfig"
    )
  end
  local name = where.context or merged --[[@as table]].current
  local context = pick(merged --[[@as table]], "context", name)
  local cluster = pick(merged --[[@as table]], "cluster", context.cluster)
  if not tostring(cluster.server):find "^https?://" then
    refuse(("the server of the cluster %q is no http or https URL"):format(context.cluster))
  end
  return {
    context = name,
    namespace = where.namespace or context.namespace or "default",
    cluster = cluster,
    user = context.user and pick(merged --[[@as table]], "user", context.user) or {},
  }
end

return kubeconfig
