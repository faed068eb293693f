---The objects of one namespace, through the API server.
local api = require "moonbox.api"
local errors = require "moonbox.errors"
local escape = require("moonbox.http").escape
local json = require "moonbox.core.json"
local tables = require "moonbox.tables"

local cluster = {}

local PAGE_SIZE, MOST_LISTINGS = 500, 3
local REQUEST_PATIENCE_MS, THROTTLING_PATIENCE_MS = 60000, 60000

---@alias moonbox.kubernetes.Kind "pods"|"secrets"|"persistentvolumeclaims"|"events"

---@class moonbox.kubernetes.Cluster
---@field namespace string
---@field server string
---@field client moonbox.api.Client
---@field whereabouts moonbox.kubernetes.Whereabouts With the context and the namespace settled.
local Cluster = {}
Cluster.__index = Cluster

---@param failure moonbox.api.Failure
local function explain(failure)
  local words = type(failure.data) == "table" and tostring(failure.data.message) or ""
  if failure.status == 403 and words:find "exceeded quota" then
    failure.code, failure.hint = "unavailable", "remove sandboxes, or raise the namespace's ResourceQuota"
  elseif failure.status == 403 and words:find "cannot %a+ resource" then
    failure.hint = "the Role in examples/kubernetes has the rights that moonbox needs"
  elseif failure.status == 403 then -- admission has refused it
    failure.code, failure.hint = "provider_misconfigured", nil
  elseif failure.status == 404 and words:find '^namespaces "' then
    failure.code, failure.hint = "provider_misconfigured", "create it, or set the option namespace"
  elseif failure.status == 409 and words:find "on resourcequotas" then -- many creations at once
    failure.transient = true
  end
end

---@type table<string, moonbox.kubernetes.Cluster>
local known = {}

---@param whereabouts moonbox.kubernetes.Whereabouts
---@return moonbox.kubernetes.Cluster
function cluster.at(whereabouts)
  local canonical = require("moonbox.identity").canonical
  local key = canonical(whereabouts)
  if not known[key] then
    local access = require("moonbox.providers.kubernetes.kubeconfig").load(whereabouts)
    local service = tables.copy(require("moonbox.providers.kubernetes.credentials").of(access), {
      name = "the API server",
      loginHint = access.context and ("check the credentials of the context %q"):format(access.context),
      explain = explain,
    })
    known[key] = setmetatable({
      namespace = access.namespace,
      server = access.cluster.server,
      client = api.client(service --[[@as moonbox.api.Service]]),
      whereabouts = tables.copy(whereabouts, { context = access.context, namespace = access.namespace }),
    }, Cluster)
    known[canonical(known[key].whereabouts)] = known[key]
  end
  return known[key]
end

---@param kind moonbox.kubernetes.Kind
---@param name? string
---@return string
function Cluster:path(kind, name)
  return ("/api/v1/namespaces/%s/%s%s"):format(
    escape(self.namespace),
    kind,
    name and "/" .. escape(name) or ""
  )
end

---Every request can be repeated: a creation has its name, and a change its version.
---@private
---@param request moonbox.api.Request
---@return any data
---@return any responseOrFailure
function Cluster:call(request)
  request.repeatable, request.timeoutMs = true, REQUEST_PATIENCE_MS
  local ok, data, rest = pcall(self.client.call, self.client, request)
  if not ok and errors.is(data) and data.status == 429 then -- a busy server is worth a longer wait
    request.patienceMs = THROTTLING_PATIENCE_MS
    return self.client:call(request)
  elseif not ok then
    error(data, 0)
  end
  return data, rest
end

---@param kind moonbox.kubernetes.Kind
---@param name string
---@return table?
function Cluster:get(kind, name)
  return (self:call { path = self:path(kind, name), tolerate = { 404 } })
end

---@param kind moonbox.kubernetes.Kind
---@param object table
---@param isTrial? boolean Admission sees it, and nothing is stored.
---@return table? # Nil where the name is taken.
function Cluster:create(kind, object, isTrial)
  local query = { fieldValidation = "Strict", dryRun = isTrial and "All" or nil }
  local action = "cannot create the sandbox's " .. object.kind
  return (
    self:call { path = self:path(kind), query = query, json = object, tolerate = { 409 }, action = action }
  )
end

---@param kind moonbox.kubernetes.Kind
---@param name string
---@param changes table A JSON merge patch.
---@return table? # Nil where the object is gone, or is no longer at the patch's resourceVersion.
function Cluster:patch(kind, name, changes)
  return (
    self:call {
      method = "PATCH",
      path = self:path(kind, name),
      headers = { ["content-type"] = "application/merge-patch+json" },
      json = changes,
      tolerate = { 404, 409 },
    }
  )
end

---@param kind moonbox.kubernetes.Kind
---@param name string
---@param uid? string Spares a later object of this name.
---@return table? # Nil where it was gone.
function Cluster:delete(kind, name, uid)
  local options = { preconditions = uid and { uid = uid }, propagationPolicy = "Background" }
  return (
    self:call { method = "DELETE", path = self:path(kind, name), json = options, tolerate = { 404, 409 } }
  )
end

---@param kind moonbox.kubernetes.Kind
---@param selectors { labelSelector?: string, fieldSelector?: string }
---@param visit fun(object: table) May see an object again, where a listing has expired and starts anew.
function Cluster:each(kind, selectors, visit)
  local query, listings = tables.copy(selectors --[[@as table]], { limit = PAGE_SIZE }), 1
  repeat
    local page = self:call {
      path = self:path(kind),
      query = query,
      tolerate = { listings < MOST_LISTINGS and 410 or nil },
    }
    for _, object in ipairs(page and type(page.items) == "table" and page.items or {}) do
      visit(object)
    end
    local cursor = page and (page.metadata or {}).continue
    query.continue, listings = cursor ~= "" and cursor or nil, page and listings or listings + 1
  until page and not query.continue
end

---Shows `judge` each state of an object, and nil once it is gone, until that gives a true value.
---@param kind moonbox.kubernetes.Kind
---@param object table As it was last seen.
---@param judge fun(object: table?): any
---@return any
function Cluster:await(kind, object, judge)
  local name, uid = object.metadata.name, object.metadata.uid
  ---@return any
  local function watch()
    local query = {
      watch = true,
      fieldSelector = "metadata.name=" .. name,
      resourceVersion = object.metadata.resourceVersion,
    }
    local response <close> = assert(self.client:open { path = self:path(kind), query = query })
    for line in api.lines(response) do
      local event = json.decode(line)
      local verdict = event.type ~= "MODIFIED" or judge(event.object)
      if verdict then
        return event.type == "MODIFIED" and verdict
      end
    end
  end
  for attempt = 1, math.maxinteger do
    local verdict = judge(object and object.metadata.uid == uid and object or nil)
    if verdict then
      return verdict
    end
    local ok, result = pcall(watch)
    if ok and result then
      return result
    elseif not ok and not errors.is(result, "unavailable") then
      error(result, 0)
    end
    require("moonbox.core.task").sleep(attempt > 1 and require("moonbox.api.retry").backOff(attempt) or 0)
    object = self:get(kind, name) --[[@as table]]
  end
  error "unreachable"
end

return cluster
