---E2B's control plane. It names its sandboxes itself, so moonbox's id is in their metadata.
local hosted = require "moonbox.hosted"
local moonbox = require "moonbox"
local network = require "moonbox.providers.e2b.network"
local tables = require "moonbox.tables"

---@class moonbox.e2b.Control: moonbox.hosted.Service
---@field context moonbox.ProviderContext
---@field domain string
---@field client moonbox.api.Client
---@field leaseSeconds integer How long a sandbox runs unless its time is renewed.
local Control = {}
Control.__index = Control

---@class moonbox.e2b.Remote: moonbox.hosted.Remote
---@field detail table

local ID_LABEL = "moonbox-id"
local HINT = "set E2B_API_KEY to a key from E2B's dashboard"
local RIVAL_PATIENCE_MS, RIVAL_PAUSE_MS = 5000, 200
local SHORTEST_LEASE_SECONDS, PAGE_SIZE = 60, 100

---@param failure moonbox.api.Failure
---@param response moonbox.http.Head
local function explain(failure, response)
  if response.headers["should-retry"] then
    failure.transient = response.headers["should-retry"] == "true"
  end
end

---@param context moonbox.ProviderContext
---@return moonbox.e2b.Control
function Control.new(context)
  local key = hosted.variable(context, "E2B_API_KEY")
    or error(moonbox.errors.new("provider_misconfigured", "there are no credentials for E2B", HINT))
  local domain = hosted.variable(context, "E2B_DOMAIN") or "e2b.app"
  return setmetatable({
    context = context,
    domain = domain,
    leaseSeconds = math.max(math.ceil(context.options.idleTimeoutMs / 1000), SHORTEST_LEASE_SECONDS),
    client = moonbox.api.client {
      name = "E2B",
      url = hosted.variable(context, "E2B_API_URL") or ("https://api." .. domain),
      headers = { ["x-api-key"] = key },
      loginHint = HINT,
      explain = explain,
    },
  }, Control)
end

---@param key string
---@param rest? string
---@return string
function Control.pathOf(key, rest)
  return "/sandboxes/" .. moonbox.http.escape(key) .. (rest or "")
end

---@param detail table
---@return moonbox.e2b.Remote
local function describe(detail)
  local policy, edit = network.decode(detail)
  return {
    id = (detail.metadata or {})[ID_LABEL],
    key = detail.sandboxID,
    labels = detail.metadata,
    state = detail.state or "running",
    policy = policy,
    edit = edit,
    detail = detail,
  }
end

---Oldest first, so that all callers pick the same one of two with an id.
---@param id? string
---@return moonbox.e2b.Remote[]
function Control:list(id)
  local query = { state = "running,paused", limit = PAGE_SIZE, metadata = id and ID_LABEL .. "=" .. id }
  local request, remotes = { path = "/v2/sandboxes", query = query, action = "cannot list the sandboxes" }, {}
  for _, item in
    ipairs(self.client:list(request, "nextToken", function(page, response)
      return page, response.headers["x-next-token"]
    end))
  do
    local remote = describe(item)
    remotes[#remotes + 1] = remote.id and remote.id == (id or remote.id) and remote or nil
  end
  local parse = require("moonbox.timestamp").parse
  table.sort(remotes, function(a, b)
    local first, second = parse(a.detail.startedAt) or 0, parse(b.detail.startedAt) or 0
    return first < second or first == second and a.key < b.key
  end)
  return remotes
end

---@param id string
---@param key? string
---@return moonbox.e2b.Remote?
function Control:lookup(id, key)
  ---@param known? string
  local function fetch(known)
    return known
      and self.client:call {
        path = Control.pathOf(known),
        action = "cannot look for " .. id,
        tolerate = { 404 },
      }
  end
  local detail = fetch(key) or fetch((self:list(id)[1] or {}).key)
  return detail and describe(detail)
end

---A sandbox is listed some time after its start. So a younger rival may not have seen this one, and
---then it does not give way.
---@param id string
---@param key string Of the sandbox that this caller has made.
---@param claim string
function Control:awaitSoleClaim(id, key, claim)
  local deadline = moonbox.now() + RIVAL_PATIENCE_MS
  repeat
    local hasRival = false
    for index, other in ipairs(self:list(id)) do
      if other.key ~= key and other.labels[hosted.CLAIM] == claim then
        self:kill(other.key) -- of an attempt whose answer was lost
      elseif other.key ~= key and (index == 1 or moonbox.now() > deadline) then
        moonbox.errors.raise("already_exists", ("E2B has another sandbox with the id %s"):format(id))
      elseif other.key ~= key then
        hasRival = true
      end
    end
    if hasRival then
      moonbox.sleep(RIVAL_PAUSE_MS)
    end
  until not hasRival
end

---E2B would keep two sandboxes with one id, so of callers that race all but the first give way.
---@param id string
---@param spec moonbox.SandboxSpec
---@param labels table<string, string>
---@return moonbox.e2b.Remote
function Control:create(id, spec, labels)
  local options = spec.options --[[@as table]]
  local rules, secrets = network.encode(spec.networkPolicy, self.context.env)
  local metadata = tables.copy(labels, { [ID_LABEL] = id })
  local endAt = os.date("!%Y-%m-%dT%H:%M:%SZ", os.time() + self.leaseSeconds)
  local created = self.client:call {
    path = "/v2/sandboxes",
    headers = { ["idempotency-key"] = "moonbox-" .. labels[hosted.CLAIM] },
    json = {
      templateID = spec.snapshot and spec.snapshot.data or options.image or "base",
      timeout = self.leaseSeconds,
      autoPause = true,
      metadata = metadata,
      network = tables.copy(rules, { allowPublicTraffic = options.publicPorts or false }),
    },
    secrets = secrets,
    action = "cannot create " .. id,
    repeatable = true,
    timeoutMs = options.startupTimeoutMs,
  }
  if not spec.throwaway then
    self:awaitSoleClaim(id, created.sandboxID, labels[hosted.CLAIM])
  end
  return describe(tables.copy(created, { metadata = metadata, endAt = endAt }))
end

---@param key string
function Control:kill(key)
  self.client:call {
    method = "DELETE",
    path = Control.pathOf(key),
    action = "cannot remove the sandbox",
    tolerate = { 404 },
  }
end

---@param id string
---@param claim? string
---@param key? string
function Control:remove(id, claim, key)
  if key then
    self:kill(key)
  end
  for _, remote in ipairs(self:list(id)) do
    if remote.key ~= key and remote.labels[hosted.CLAIM] == (claim or remote.labels[hosted.CLAIM]) then
      self:kill(remote.key)
    end
  end
end

---@param remote moonbox.e2b.Remote
---@return moonbox.Instance
function Control:instance(remote)
  return require("moonbox.providers.e2b.instance").new(
    require("moonbox.providers.e2b.machine").new(self, remote)
  )
end

---@param remote moonbox.e2b.Remote
---@param policy moonbox.NetworkPolicy
---@param edit? string
function Control:setNetwork(remote, policy, edit)
  local rules, secrets = network.encode(policy, self.context.env)
  local machine = require("moonbox.providers.e2b.machine").new(self, remote)
  local action = "cannot set the network policy"
  machine:connect() -- a paused sandbox takes no rules
  network.noteEdit(rules, edit or describe(machine:call("", { action = action })).edit)
  machine:call("/network", { method = "PUT", json = rules, secrets = secrets, action = action })
end

---@param instance moonbox.Instance
function Control:prepare(instance)
  require("moonbox.providers.e2b.instance").makeWorkspace(instance, self.context.options.user)
end

return Control
