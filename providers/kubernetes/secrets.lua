---A sandbox is a Secret, which holds its record and owns its pod and its claim. A record can hold
---header values and a server's tokens, so no other kind of object will do.
local base64 = require "moonbox.extension.base64"
local errors = require "moonbox.errors"
local json = require "moonbox.core.json"
local names = require "moonbox.providers.kubernetes.names"

local secrets = {}

local TYPE, PODLESS = "moonbox/sandbox", "moonbox.podless-since"

---@param value any
---@return string
local function pack(value)
  return base64.encode(json.encode(value, { replaceInvalid = true }))
end

---@param secret table
---@param key "id"|"record"|"shape"
---@return any
function secrets.field(secret, key)
  local ok, value = pcall(json.decode, base64.decode((secret.data or {})[key] or ""))
  if not ok or type(value) ~= (key == "id" and "string" or "table") then
    errors.raise(
      "io_failed",
      ("the Secret %s is damaged: its %s cannot be read"):format(secret.metadata.name, key),
      "the sandbox's files are safe in its PersistentVolumeClaim while the Secret exists"
    )
  end
  return value
end

---@param cluster moonbox.kubernetes.Cluster
---@param id string
---@return table?
function secrets.find(cluster, id)
  local secret = cluster:get("secrets", names.secret(id))
  if secret and secret.type ~= TYPE then
    errors.raise(
      "already_exists",
      ("the Secret %s is not moonbox's"):format(secret.metadata.name),
      "use another id"
    )
  end
  return secret
end

---@param record moonbox.Record
---@return table<string, any>
local function labelsOf(record)
  local lease = record.lease or {}
  return {
    [names.SCOPE] = require("moonbox.core.system").sha256(record.scope or ""):sub(1, 32),
    [names.SERVER] = lease.server,
    [names.DUE] = lease.dueAt and ("%d"):format(lease.dueAt // 1000),
  }
end

---@param cluster moonbox.kubernetes.Cluster
---@param id string
---@param record moonbox.Record
---@param shape moonbox.kubernetes.Shape
---@return table? # Nil where another caller came first.
function secrets.create(cluster, id, record, shape)
  local labels = require("moonbox.tables").copy(shape.labels or {}, labelsOf(record))
  local data = { id = pack(id), record = pack(record), shape = pack(shape) }
  local metadata = names.metadata(names.secret(id), id, labels)
  local secret = cluster:create(
    "secrets",
    { apiVersion = "v1", kind = "Secret", type = TYPE, metadata = metadata, data = data }
  ) or secrets.find(cluster, id) -- an attempt whose answer was lost may have made it
  return secret and secret.data.record == data.record and secret or nil
end

---@param cluster moonbox.kubernetes.Cluster
---@param id string
---@param record moonbox.Record
---@param version string
---@return table? # Nil where another caller came first.
function secrets.update(cluster, id, record, version)
  local labels = labelsOf(record)
  labels[names.DUE] = labels[names.DUE] or json.null
  local changes =
    { metadata = { resourceVersion = version, labels = labels }, data = { record = pack(record) } }
  return cluster:patch("secrets", names.secret(id), changes)
end

---@param cluster moonbox.kubernetes.Cluster
---@param secret table
---@param shape moonbox.kubernetes.Shape
function secrets.keepShape(cluster, secret, shape)
  local canonical = require("moonbox.identity").canonical
  if canonical(secrets.field(secret, "shape")) ~= canonical(shape) then
    cluster:patch("secrets", secret.metadata.name, { data = { shape = pack(shape) } })
  end
end

---When a caller first found the sandbox without a pod.
---@param cluster moonbox.kubernetes.Cluster
---@param secret table
---@return integer
function secrets.podlessSince(cluster, secret)
  local noted, now =
    math.tointeger((secret.metadata.annotations or {})[PODLESS]), require("moonbox.core.system").time()
  if not noted then
    local metadata =
      { resourceVersion = secret.metadata.resourceVersion, annotations = { [PODLESS] = tostring(now) } }
    cluster:patch("secrets", secret.metadata.name, { metadata = metadata })
  end
  return noted or now
end

---@param cluster moonbox.kubernetes.Cluster
---@param secret table
function secrets.notePod(cluster, secret)
  if (secret.metadata.annotations or {})[PODLESS] then
    cluster:patch("secrets", secret.metadata.name, { metadata = { annotations = { [PODLESS] = json.null } } })
  end
end

---@param cluster moonbox.kubernetes.Cluster
---@param selector string
---@return table<string, moonbox.Record> # By id. One that is damaged is left out.
function secrets.list(cluster, selector)
  local records = {}
  cluster:each("secrets", { labelSelector = selector, fieldSelector = "type=" .. TYPE }, function(secret)
    pcall(function()
      records[secrets.field(secret, "id")] = secrets.field(secret, "record")
    end)
  end)
  return records
end

return secrets
