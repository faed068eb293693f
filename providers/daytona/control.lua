---Daytona's control plane. A sandbox's name there is its id.
local hosted = require "moonbox.hosted"
local moonbox = require "moonbox"
local network = require "moonbox.providers.daytona.network"
local tables = require "moonbox.tables"

---@class moonbox.daytona.Control: moonbox.hosted.Service
---@field context moonbox.ProviderContext
---@field client moonbox.api.Client
local Control = {}
Control.__index = Control

---@class moonbox.daytona.Remote: moonbox.hosted.Remote
---@field record table

local HINT = "set DAYTONA_API_KEY to a key from Daytona's dashboard"
local PAGE_SIZE = 200

local dead = { destroyed = true, destroying = true }
local failed = { error = true, build_failed = true }
local resting = { stopped = true, archived = true, paused = true }

---@param failure moonbox.api.Failure
---@param patienceMs integer
local function explain(failure, patienceMs)
  local message = failure.message:lower()
  if message:find "state change in progress" then
    failure.code, failure.transient, failure.patienceMs = "unavailable", true, patienceMs
  elseif message:find "network access is restricted" then
    failure.code, failure.hint = "capability_unsupported", network.HINT
  end
end

---@param context moonbox.ProviderContext
---@return moonbox.daytona.Control
function Control.new(context)
  local key, organization = hosted.variable(context, "DAYTONA_API_KEY"), nil
  if not key then
    organization = hosted.variable(context, "DAYTONA_ORGANIZATION_ID")
    key = organization and hosted.variable(context, "DAYTONA_JWT_TOKEN")
      or error(moonbox.errors.new("provider_misconfigured", "there are no credentials for Daytona", HINT))
  end
  local client = moonbox.api.client {
    name = "Daytona",
    url = hosted.variable(context, "DAYTONA_API_URL")
      or hosted.variable(context, "DAYTONA_SERVER_URL")
      or "https://app.daytona.io/api",
    headers = { authorization = "Bearer " .. key, ["x-daytona-organization-id"] = organization },
    loginHint = HINT,
    explain = function(failure)
      explain(failure, context.options.startupTimeoutMs)
    end,
  }
  return setmetatable({ context = context, client = client }, Control)
end

---@param key string Daytona's id for a sandbox, or its name.
---@param rest? string
---@return string
local function pathOf(key, rest)
  return "/sandbox/" .. moonbox.http.escape(key) .. (rest or "")
end

---@param record? table
---@return moonbox.daytona.Remote?
local function describe(record)
  return record
      and not (dead[record.state] or dead[record.desiredState])
      and {
        id = record.name,
        key = record.id,
        labels = record.labels or {},
        state = record.state == "started" and "running" or record.state or "unknown",
        policy = network.decode(record),
        edit = (record.labels or {})[hosted.EDIT],
        record = record,
      }
    or nil
end

---@param id string Daytona's own will do too.
---@return moonbox.daytona.Remote?
function Control:lookup(id)
  return describe(
    self.client:call { path = pathOf(id), action = "cannot look for " .. id, tolerate = { 404 } }
  )
end

---@return moonbox.daytona.Remote[]
function Control:list()
  local request, remotes =
    { path = "/sandbox", query = { limit = PAGE_SIZE }, action = "cannot list the sandboxes" }, {}
  for _, record in
    ipairs(self.client:list(request, "cursor", function(page)
      return page.items or page, type(page.nextCursor) == "string" and page.nextCursor or nil
    end))
  do
    remotes[#remotes + 1] = describe(record)
  end
  return remotes
end

---A name is taken only once, so the request can be repeated. A conflict may be with an earlier attempt.
---@param id string
---@param spec moonbox.SandboxSpec
---@param labels table<string, string>
---@return moonbox.daytona.Remote
function Control:create(id, spec, labels)
  local rules, timeoutMs = network.encode(spec.networkPolicy), assert(spec.options.startupTimeoutMs)
  local body = require("moonbox.providers.daytona.settings").of(
    spec.options,
    hosted.variable(self.context, "DAYTONA_TARGET")
  )
  body.name, body.labels = id, labels
  local remote = moonbox.api.poll(timeoutMs, "while Daytona creates the sandbox", function()
    return describe(self.client:call {
      path = "/sandbox",
      json = tables.copy(body, rules),
      action = "cannot create " .. id,
      repeatable = true,
      tolerate = { 409 },
    }) or self:lookup(id)
  end)
  if remote.labels[hosted.CLAIM] ~= labels[hosted.CLAIM] then
    hosted.refuseTakenName("Daytona", id, remote.labels[hosted.CLAIM])
  end
  network.confirm(rules, remote.record)
  return remote
end

---@param id string
---@param claim? string
function Control:remove(id, claim)
  local remote = self:lookup(id)
  local owner = remote and remote.labels[hosted.CLAIM]
  if remote and owner and owner == (claim or owner) then
    self.client:call {
      method = "DELETE",
      path = pathOf(remote.key),
      action = "cannot remove " .. id,
      tolerate = { 404 },
    }
  end
end

---Starts or stops the sandbox, and waits for that. Another caller may be doing the same.
---@param remote moonbox.daytona.Remote
---@param verb "start"|"stop"
function Control:bring(remote, verb)
  local action, refusedBefore = ("cannot %s %s"):format(verb, remote.id), false
  moonbox.api.poll(
    self.context.options.startupTimeoutMs,
    ("waiting for Daytona to %s the sandbox"):format(verb),
    function()
      local now = self:lookup(remote.key)
        or error(moonbox.errors.new("not_found", "there is no sandbox " .. remote.id))
      local isUp, isDown = now.state == "running", resting[now.state]
      if failed[now.state] then
        moonbox.errors.raise("unavailable", ("%s: %s"):format(action, now.record.errorReason or now.state))
      elseif verb == "start" and isDown or verb == "stop" and isUp then
        local tolerate = not refusedBefore and { 400, 409 } or nil
        local request = { method = "POST", path = pathOf(remote.key, "/" .. verb), action = action }
        refusedBefore = not self.client:call(tables.copy(request, { repeatable = true, tolerate = tolerate }))
        return false
      end
      return isUp or isDown
    end
  )
end

---@param remote moonbox.daytona.Remote
---@return moonbox.daytona.Toolbox
function Control:toolbox(remote)
  local url = remote.record.toolboxProxyUrl
    or self.client:call({
      path = pathOf(remote.key, "/toolbox-proxy-url"),
      action = "cannot reach " .. remote.id,
    }).url
  return require("moonbox.providers.daytona.toolbox").new(
    self.client,
    url:gsub("/*$", "/", 1) .. remote.key,
    function()
      self:bring(remote, "start")
    end
  )
end

---@param remote moonbox.daytona.Remote
function Control:prepare(_, remote)
  if remote.state ~= "running" then
    self:bring(remote, "start")
  end
  hosted.makeWorkspace(function(command)
    return self:toolbox(remote):run(command, { repeatable = true, patienceMs = math.maxinteger })
  end)
end

---An empty list clears the old one, which an absent list would keep.
---@param remote moonbox.daytona.Remote
---@param policy moonbox.NetworkPolicy
---@param edit? string
function Control:setNetwork(remote, policy, edit)
  local rules = tables.copy({ networkAllowList = "", domainAllowList = "" }, network.encode(policy))
  self:bring(remote, "start")
  local path = pathOf(remote.key, "/network-settings")
  network.confirm(
    rules,
    self.client:call { path = path, json = rules, action = "cannot set the network policy", repeatable = true }
  )
  if edit then
    self.client:call {
      method = "PUT",
      path = pathOf(remote.key, "/labels"),
      json = { labels = tables.copy((self:lookup(remote.key) or remote).labels, { [hosted.EDIT] = edit }) },
      action = "cannot note the edit of the network policy",
    }
  end
end

---@param remote moonbox.daytona.Remote
---@return moonbox.Instance
function Control:instance(remote)
  local instance = self:toolbox(remote):instance()
  function instance.stop()
    self:bring(remote, "stop")
  end
  function instance.exposePort(port)
    local path = pathOf(remote.key, ("/ports/%d/preview-url"):format(port))
    local preview = self.client:call { path = path, action = ("cannot expose port %d"):format(port) }
    return {
      url = preview.url,
      headers = not remote.record.public and { ["x-daytona-preview-token"] = preview.token } or nil,
    }
  end
  function instance.raw()
    return { record = remote.record, api = self.client }
  end
  return instance
end

return Control
