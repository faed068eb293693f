---The control plane's calls on sandboxes.
local ceiling = require "moonbox.serve.ceiling"
local refusals = require "moonbox.serve.refusals"
local schema = require "moonbox.schema"
local system = require "moonbox.core.system"
local tables = require "moonbox.tables"
local tasks = require "moonbox.tasks"
local url = require "moonbox.network.url"
local usage = require "moonbox.serve.usage"
local wire = require "moonbox.serve.wire"

local sandboxes = {}

sandboxes.DEFAULT_TIMEOUT = 300
sandboxes.timeoutRule = schema.integer(0, 0x7fffffff)

local ENVD_VERSION = "0.6.4" -- SDKs choose their features by it
local PAGE_SIZE = 100
local RIVAL_PATIENCE_MS = 60000

---What a client needs to reach a sandbox.
---@param lease moonbox.serve.Lease
---@return table
function sandboxes.access(lease)
  return {
    sandboxID = lease.id,
    templateID = lease.terms.snapshot or lease.terms.template,
    alias = lease.terms.template,
    clientID = "moonbox",
    envdVersion = ENVD_VERSION,
    envdAccessToken = lease.terms.token,
  }
end

---@param lease moonbox.serve.Lease
---@return table
local function listing(lease)
  local item, terms = sandboxes.access(lease), lease.terms
  item.envdAccessToken = nil
  item.startedAt, item.endAt = wire.time(terms.startedAt), wire.time(terms.endAt)
  item.cpuCount, item.memoryMB = usage.limits(lease.definition)
  item.diskSizeMB = 0 -- there is no quota
  item.state, item.metadata = terms.paused and "paused" or "running", terms.metadata or {}
  return item
end

---A part of E2B's API that moonbox lacks. It is refused, since passing over it would mislead.
---@type moonbox.Rule
local function unsupported(value, path)
  if type(value) ~= "table" or next(value) or path[#path] == "dnsServers" then
    refusals.raise(501, ("moonbox does not support %s"):format(path[#path]))
  end
end

---@param more table<string, moonbox.Rule>
---@return table<string, moonbox.Rule>
local function networkRules(more)
  more.allowOut, more.denyOut = schema.list(schema.text), schema.list(schema.text)
  more.rules = schema.map(schema.list { transform = { headers = schema.map "string" } })
  more.egressProxy, more.dnsServers = unsupported, unsupported
  return more
end

---@param network table
---@param internet? boolean
---@return moonbox.serve.NetworkWish? # Nil where it asks for nothing but the definition's policy.
local function wishOf(network, internet)
  local wish = { allowInternetAccess = internet }
  local narrows = internet == false
  for _, key in ipairs { "allowOut", "denyOut", "rules" } do
    wish[key] = network[key]
    narrows = narrows or next(network[key] or {}) ~= nil
  end
  return narrows and wish or nil
end

local createRule = schema.requiring({
  templateID = schema.text,
  timeout = sandboxes.timeoutRule,
  metadata = schema.map "string",
  envVars = schema.environment,
  allow_internet_access = "boolean",
  -- No port is public, whatever allowPublicTraffic says.
  network = networkRules {
    allowPublicTraffic = "boolean",
    maskRequestHost = unsupported,
    httpsPorts = unsupported,
  },
  autoPause = "boolean",
  autoPauseMemory = "boolean",
  autoResume = { enabled = "boolean" },
  secure = "boolean", -- every sandbox needs its token
  volumeMounts = unsupported,
  mcp = unsupported,
  iam = unsupported,
}, { "templateID" })

---@param server moonbox.serve.Server
---@param body table
---@param idempotencyKey? string
---@return moonbox.serve.Lease
local function create(server, body, idempotencyKey)
  local templates = server.fleet.templates
  local snapshot = not templates[body.templateID] and server.snapshots:find(body.templateID) or nil
  local template = snapshot and snapshot.template or body.templateID
  local definition = templates[template]
  if not definition then
    local hint = "give it to the server with --template NAME=FILE"
    refusals.raise(404, ("the template %s was not found"):format(template), hint)
  elseif body.autoPause and body.autoPauseMemory ~= false and not definition.provider.capabilities.pause then
    require("moonbox.errors").unsupported(definition.providerName, "pause", "autoPause")
  end
  return server.fleet:create({
    template = template,
    snapshot = snapshot and snapshot.id,
    timeout = body.timeout or sandboxes.DEFAULT_TIMEOUT,
    metadata = next(body.metadata or {}) and body.metadata,
    envs = tables.copy(snapshot and snapshot.envs or {}, body.envVars),
    autoPause = body.autoPause,
    autoPauseMemory = body.autoPauseMemory,
    autoResume = (body.autoResume or {}).enabled,
    idempotencyKey = idempotencyKey,
    network = wishOf(body.network or {}, body.allow_internet_access),
  }, snapshot)
end

---Where another replica has got the same request, gives what that makes.
---@param server moonbox.serve.Server
---@param key string
---@param failure any
---@return moonbox.serve.Lease?
local function awaitRival(server, key, failure)
  if server.fleet.replicas and require("moonbox.errors").is(failure, "already_exists") then
    return require("moonbox.api").poll(RIVAL_PATIENCE_MS, "waiting for a request with this key", function()
      return server.fleet:findByKey(key)
    end)
  end
end

---@type table<string, moonbox.Mutex> Lasts while a request holds it or waits for it.
local turns = setmetatable({}, { __mode = "v" })

---@type moonbox.serve.Handler
function sandboxes.create(request)
  local body, key = wire.read(request, createRule), request.headers["idempotency-key"]
  if key and (#key > 255 or not key:find "^[!-~]+$") then
    refusals.raise(400, "Idempotency-Key must be 1 to 255 printable characters")
  end
  local turn = key and (turns[key] or tasks.mutex())
  if key then
    turns[key] = turn
  end
  local _ <close> = turn and turn:hold()
  local lease = key and request.server.fleet:findByKey(key)
  if not lease then
    local ok, result = tasks.try(create, request.server, body, key)
    lease = ok and result or key and awaitRival(request.server, key, result) or error(result, 0)
  end
  wire.reply(request, 201, sandboxes.access(lease))
end

---@type moonbox.serve.Handler
function sandboxes.get(request)
  local detail, terms = listing(request.lease), request.lease.terms
  local wish = terms.network
  detail.envdAccessToken = terms.token
  detail.allowInternetAccess = wish and wish.allowInternetAccess
  detail.network = wish and { allowOut = wish.allowOut, denyOut = wish.denyOut, rules = wish.rules }
  detail.lifecycle =
    { onTimeout = terms.autoPause and "pause" or "kill", autoResume = terms.autoResume or false }
  wire.reply(request, 200, detail)
end

---The JavaScript SDK escapes each key and value twice, and other clients once.
---@param text string
---@return string once
---@return string twice
local function unescapeFilter(text)
  local once = url.decode((text:gsub("%+", " ")))
  return once, url.decode(once)
end

---@param query table<string, string>
---@return fun(lease: moonbox.serve.Lease): boolean
local function filterOf(query)
  local states = {}
  for name in (query.state ~= "" and query.state or "running,paused"):gmatch "[^,]+" do
    schema.check(name, schema.oneOf { "running", "paused" }, { subject = "state" })
    states[name] = true
  end
  local after = query.startedAfter and wire.parseTime(query.startedAfter) or 0
  return function(lease)
    local terms = lease.terms
    local metadata = terms.metadata or {}
    for key, value in (query.metadata or ""):gmatch "([^&=]+)=?([^&]*)" do
      local keyOnce, keyTwice = unescapeFilter(key)
      local valueOnce, valueTwice = unescapeFilter(value)
      if metadata[keyTwice] ~= valueTwice and metadata[keyOnce] ~= valueOnce then
        return false
      end
    end
    return states[terms.paused and "paused" or "running"]
      and terms.startedAt >= after
      and (not query.template or query.template == terms.template or query.template == terms.snapshot)
  end
end

---@param request moonbox.serve.Request
---@param pageSize? integer
local function list(request, pageSize)
  local passes, leases = filterOf(request.query), {}
  for _, lease in ipairs(request.server.fleet:list()) do
    leases[#leases + 1] = passes(lease) and lease or nil
  end
  wire.replyWithPage(request, leases, listing, pageSize)
end

---@type moonbox.serve.Handler
function sandboxes.list(request)
  list(request, PAGE_SIZE)
end

---@type moonbox.serve.Handler
function sandboxes.listRunning(request)
  request.query.state = "running"
  list(request)
end

---@type moonbox.serve.Handler
function sandboxes.kill(request)
  request.server.fleet:kill(request.lease)
  wire.reply(request, 204)
end

---@type moonbox.serve.Handler
function sandboxes.connect(request)
  local body, lease =
    wire.read(request, { timeout = sandboxes.timeoutRule, memory = "boolean" }), request.lease
  local seconds = body.timeout or sandboxes.DEFAULT_TIMEOUT
  local _ <close> = lease:hold()
  local paused = lease.terms.paused
  if paused and body.memory == false then
    lease:attach():stop()
  end
  if paused or system.time() + seconds * 1000 > lease.terms.endAt then
    lease:renew(seconds)
    request.server.fleet:reschedule(lease)
  end
  wire.reply(request, paused and 201 or 200, sandboxes.access(lease))
end

---@param lease moonbox.serve.Lease
function sandboxes.requireRunning(lease)
  if lease.terms.paused then
    refusals.raise(409, ("the sandbox %s is paused"):format(lease.id), "connecting resumes it")
  end
end

local timeoutRule = schema.requiring({ timeout = sandboxes.timeoutRule }, { "timeout" })

---@type moonbox.serve.Handler
function sandboxes.setTimeout(request)
  local body, lease = wire.read(request, timeoutRule), request.lease
  local _ <close> = lease:hold()
  sandboxes.requireRunning(lease)
  lease:renew(body.timeout)
  request.server.fleet:reschedule(lease)
  wire.reply(request, 204)
end

---@type moonbox.serve.Handler
function sandboxes.pause(request)
  local body, lease = wire.read(request, { memory = "boolean" }), request.lease
  local _ <close> = lease:hold()
  sandboxes.requireRunning(lease)
  lease:pause(body.memory ~= false)
  wire.reply(request, 204)
end

local updateRule = networkRules { allow_internet_access = "boolean" }

---@type moonbox.serve.Handler
function sandboxes.setNetwork(request)
  local body, lease = wire.read(request, updateRule), request.lease
  local wish = wishOf(body, body.allow_internet_access)
  local _ <close> = lease:hold()
  sandboxes.requireRunning(lease)
  ceiling.apply(lease, wish)
  lease:amend(function(terms)
    terms.network = wish
  end)
  wire.reply(request, 204)
end

return sandboxes
