---Blaxel's control plane: sandboxes, their network and their previews.
local hosted = require "moonbox.hosted"
local logins = require "moonbox.providers.blaxel.login"
local moonbox = require "moonbox"
local network = require "moonbox.providers.blaxel.network"
local records = require "moonbox.providers.blaxel.record"
local system = require "moonbox.core.system"

---@class moonbox.blaxel.Control: moonbox.hosted.Service
---@field context moonbox.ProviderContext
---@field login moonbox.blaxel.Login
---@field client moonbox.api.Client
local Control = {}
Control.__index = Control

---@class moonbox.blaxel.Remote: moonbox.hosted.Remote
---@field record table

local LONGEST_NAME, PAGE_SIZE = 49, 200
local PREVIEW_TOKEN_SECONDS = 24 * 3600

---A record stays readable for some minutes after its sandbox has gone.
local dead = { FAILED = true, TERMINATED = true, TERMINATING = true, DELETING = true }

---@param context moonbox.ProviderContext
---@return moonbox.blaxel.Control
function Control.new(context)
  local login = logins.find(context)
  local client =
    moonbox.api.client { name = "Blaxel", url = login.url, headers = login.headers, loginHint = logins.HINT }
  return setmetatable({ context = context, login = login, client = client }, Control)
end

---@param id string
---@return boolean
local function isName(id)
  return #id <= LONGEST_NAME and id:find "^[%l%d][%l%d-]*$" ~= nil
end

---@param record? table
---@return moonbox.blaxel.Remote?
local function describe(record)
  return record
      and not dead[record.status]
      and {
        id = record.metadata.name,
        labels = record.metadata.labels,
        state = (record.status == "DEPLOYED" and (record.state or "running") or record.status or "unknown"):lower(),
        policy = network.decode((record.spec or {}).network),
        edit = (record.metadata.labels or {})[hosted.EDIT],
        record = record,
      }
    or nil
end

---@param id string
---@return table?
function Control:fetch(id)
  return isName(id)
      and self.client:call { path = "/sandboxes/" .. id, action = "cannot look for " .. id, tolerate = { 404 } }
    or nil
end

---@param id string
---@return moonbox.blaxel.Remote?
function Control:lookup(id)
  return describe(self:fetch(id))
end

---@return moonbox.blaxel.Remote[]
function Control:list()
  local request = { path = "/sandboxes", query = { limit = PAGE_SIZE }, action = "cannot list the sandboxes" }
  local remotes = {}
  for _, record in
    ipairs(self.client:list(request, "cursor", function(page)
      return page.data or page, (page.meta or {}).nextCursor
    end))
  do
    remotes[#remotes + 1] = describe(record)
  end
  return remotes
end

---@param record table
---@return string?
local function claimOf(record)
  return (record.metadata.labels or {})[hosted.CLAIM]
end

---A name is taken only once, so the request can be repeated. A conflict may be with an earlier attempt.
---@param body table
---@param secrets string[]
---@return table? # Nil while a sandbox that has gone still holds the name.
function Control:post(body, secrets)
  local id = body.metadata.name
  local record = self.client:call {
    path = "/sandboxes",
    json = body,
    secrets = secrets,
    action = "cannot create " .. id,
    repeatable = true,
    tolerate = { 409 },
  } or self:fetch(id)
  if not record or claimOf(record) == claimOf(body) then
    return record
  elseif not dead[record.status] then
    hosted.refuseTakenName("Blaxel", id, claimOf(record))
  elseif record.status == "FAILED" then
    self:remove(id)
  end
  return nil
end

---@param id string
---@param spec moonbox.SandboxSpec
---@param labels table<string, string>
---@return moonbox.blaxel.Remote
function Control:create(id, spec, labels)
  if not isName(id) then
    local hint = ("use up to %d lower-case letters, digits and hyphens"):format(LONGEST_NAME)
    moonbox.errors.raise("invalid_options", ("%q cannot be the name of a Blaxel sandbox"):format(id), hint)
  end
  local wanted = records.spec(spec, hosted.variable(self.context, "BL_REGION"))
  local rules, secrets = network.encode(spec.networkPolicy, self.context.env)
  wanted.network = rules
  local record = moonbox.api.poll(
    spec.options.startupTimeoutMs,
    "while Blaxel creates the sandbox",
    function()
      return self:post({ metadata = { name = id, labels = labels }, spec = wanted }, secrets)
    end
  )
  network.confirm(wanted.network, (record.spec or {}).network)
  return describe(record)
    or error(
      moonbox.errors.new("unavailable", ("Blaxel could not start %s: it is %s"):format(id, record.status))
    )
end

---@param id string
---@param claim? string
function Control:remove(id, claim)
  local record = self:fetch(id)
  if record and claimOf(record) and claimOf(record) == (claim or claimOf(record)) then
    self.client:call {
      method = "DELETE",
      path = "/sandboxes/" .. id,
      action = "cannot remove " .. id,
      tolerate = { 404 },
    }
  end
end

---An update replaces the whole record, and with it the secrets, which Blaxel never gives back.
---@param remote moonbox.blaxel.Remote
---@param policy moonbox.NetworkPolicy
---@param edit? string
function Control:setNetwork(remote, policy, edit)
  local id = remote.id
  local wanted, secrets = network.encode(policy, self.context.env)
  local record = (self:lookup(id) or error(moonbox.errors.new("not_found", "there is no sandbox " .. id))).record
  record.spec.network = wanted
  record.metadata.labels[hosted.EDIT] = edit or record.metadata.labels[hosted.EDIT]
  local kept = self.client:call {
    method = "PUT",
    path = "/sandboxes/" .. id,
    json = record,
    secrets = secrets,
    action = "cannot set the network policy",
  }
  network.confirm(wanted, (kept.spec or {}).network)
end

---@param id string
---@param port integer
---@param isPublic boolean
---@return { url: string, headers?: table<string, string> }
function Control:preview(id, port, isPublic)
  local name = ("moonbox-%d%s"):format(port, isPublic and "-public" or "")
  local previews, action = ("/sandboxes/%s/previews"):format(id), ("cannot expose port %d"):format(port)
  local preview = self.client:call { path = previews .. "/" .. name, action = action, tolerate = { 404 } }
    or self.client:call {
      path = previews,
      json = { metadata = { name = name }, spec = { port = port, public = isPublic } },
      action = action,
      repeatable = true,
      tolerate = { 409 },
    }
    or self.client:call { path = previews .. "/" .. name, action = action }
  local token = not isPublic
    and self.client:call {
      path = ("%s/%s/tokens"):format(previews, name),
      json = {
        metadata = { name = "moonbox-" .. system.randomHex(12) },
        spec = { expiresAt = os.date("!%Y-%m-%dT%H:%M:%SZ", os.time() + PREVIEW_TOKEN_SECONDS) },
      },
      action = action,
    }
  return {
    url = preview.spec.url,
    headers = token and { ["x-blaxel-preview-token"] = token.spec.token } or nil,
  }
end

---@param remote moonbox.blaxel.Remote
---@return moonbox.Instance
---@return fun(command: string): string probe
function Control:inside(remote)
  local url = hosted.variable(self.context, ("BL_SANDBOX_%s_URL"):format(remote.id:upper():gsub("%-", "_")))
    or remote.record.metadata.url
    or error(moonbox.errors.new("unavailable", ("Blaxel gives no address for %s"):format(remote.id)))
  return require("moonbox.providers.blaxel.inside").instance(
    url,
    self.login,
    self.context.options.startupTimeoutMs
  )
end

---@param remote moonbox.blaxel.Remote
function Control:prepare(_, remote)
  local _, probe = self:inside(remote)
  hosted.makeWorkspace(probe)
end

---@param remote moonbox.blaxel.Remote
---@return moonbox.Instance
function Control:instance(remote)
  local instance, options = self:inside(remote), self.context.options --[[@as table]]
  instance.exposesOnDemand = true -- each call makes a token
  function instance.exposePort(port)
    return self:preview(remote.id, port, options.publicPorts or false)
  end
  function instance.raw()
    return { record = remote.record, api = self.client }
  end
  return instance
end

return Control
