---One E2B sandbox: its time, its pauses, and the way to envd, the daemon inside it.
local Control = require "moonbox.providers.e2b.control"
local base64 = require "moonbox.extension.base64"
local hosted = require "moonbox.hosted"
local moonbox = require "moonbox"
local system = require "moonbox.core.system"
local tables = require "moonbox.tables"

---@class moonbox.e2b.Machine
---@field control moonbox.e2b.Control
---@field remote moonbox.e2b.Remote
---@field detail table
---@field endsAt integer When E2B will pause it, as far as this caller knows. 0 while it is paused.
---@field following boolean
---@field private envd? moonbox.api.Client
local Machine = {}
Machine.__index = Machine

local ENVD_PORT = 49983

local ownDomains = { ["e2b.app"] = true, ["e2b.dev"] = true, ["e2b.pro"] = true }

---@param control moonbox.e2b.Control
---@param remote moonbox.e2b.Remote
---@return moonbox.e2b.Machine
function Machine.new(control, remote)
  local endsAt = remote.state == "running" and require("moonbox.timestamp").parse(remote.detail.endAt) or 0
  return setmetatable(
    { control = control, remote = remote, detail = remote.detail, endsAt = endsAt, following = true },
    Machine
  )
end

---A call of the control plane about this sandbox. Each can be repeated, but for a snapshot.
---@param rest string
---@param request table
---@return any
function Machine:call(rest, request)
  local path = Control.pathOf(self.remote.key, rest)
  return (self.control.client:call(tables.copy({ path = path, repeatable = true }, request)))
end

---Resumes it if it is paused, and renews its time.
function Machine:connect()
  local began = system.time()
  local answer = self:call("", {
    path = "/v2" .. Control.pathOf(self.remote.key, "/connect"),
    json = { timeout = self.control.leaseSeconds },
    action = "cannot reach " .. self.remote.id,
    tolerate = { 404 },
  })
  if not answer then
    error(moonbox.errors.gone(self.remote.id))
  end
  self.detail, self.envd = tables.copy(self.detail, answer), nil
  self.endsAt = began + self.control.leaseSeconds * 1000
end

---@return boolean
function Machine:isDue()
  return self.endsAt - system.time() < self.control.leaseSeconds * 1000 / 2
end

function Machine:wake()
  if self:isDue() or not self.detail.envdAccessToken and not self.envd then
    self:connect()
  end
end

---While a command runs. Unlike `wake`, it leaves a sandbox paused that somebody has paused.
function Machine:keepAwake()
  if self.following and self.endsAt > 0 and self:isDue() then
    local began, seconds = system.time(), self.control.leaseSeconds
    local ok, failure = pcall(self.call, self, "/timeout", { json = { timeout = seconds } })
    if moonbox.errors.is(failure, "cancelled") then
      error(failure, 0)
    end
    self.endsAt = ok and began + seconds * 1000 or self.endsAt
  end
end

---Does not wake it. False where E2B cannot be asked.
---@return boolean
function Machine:isAsleep()
  local ok, detail = pcall(self.call, self, "", { tolerate = { 404 } })
  return ok and (not detail or detail.state == "paused")
end

---@param keepsMemory boolean
function Machine:pause(keepsMemory)
  if not keepsMemory then
    self:connect() -- one that is paused would keep its processes
  end
  self.endsAt = 0
  self:call(
    "/pause",
    { json = { memory = keepsMemory }, action = "cannot pause " .. self.remote.id, tolerate = { 409 } }
  )
end

---@return string
function Machine:domain()
  return (self.detail.domain or "") ~= "" and self.detail.domain or self.control.domain
end

---E2B's proxy answers so for a sandbox that does not run, and passes nothing on.
---@param failure moonbox.api.Failure
local function explain(failure)
  if failure.status == 502 and failure.message:find "was not found" then
    failure.transient, failure.untouched, failure.reason = false, true, "asleep"
  end
end

---@private
---@return moonbox.api.Client
function Machine:client()
  local domain, key = self:domain(), self.remote.key
  self.envd = self.envd
    or moonbox.api.client {
      name = "E2B",
      url = hosted.variable(self.control.context, "E2B_SANDBOX_URL")
        or ownDomains[domain] and "https://sandbox." .. domain
        or ("https://%d-%s.%s"):format(ENVD_PORT, key, domain),
      headers = {
        ["e2b-sandbox-id"] = key,
        ["e2b-sandbox-port"] = tostring(ENVD_PORT),
        ["x-access-token"] = self.detail.envdAccessToken,
      },
      explain = explain,
    }
  return self.envd
end

---A request to envd, which wakes the sandbox if it must.
---@param form "call"|"bytes"|"open"
---@param request moonbox.api.Request
---@param user? string
---@return any
function Machine:ask(form, request, user)
  if user then -- this names the user, and proves nothing
    request.headers =
      tables.copy(request.headers or {}, { authorization = "Basic " .. base64.encode(user .. ":") })
  end
  self:wake()
  local client = self:client()
  local ok, result = pcall(client[form], client, request)
  if ok then
    return result
  elseif not (moonbox.errors.is(result) and result.reason == "asleep") then
    error(result, 0)
  end
  self:connect()
  client = self:client()
  return (client[form](client, request))
end

---@param port integer
---@return { url: string, headers?: table<string, string> }
function Machine:expose(port)
  self:connect() -- only this gives the token for traffic
  if self.detail.clientID == "moonbox" then -- `moonbox serve`, whose names do not resolve
    return { url = self:call("/ports", { json = { port = port } }).url }
  end
  local token = self.detail.trafficAccessToken
  return {
    url = ("https://%d-%s.%s"):format(port, self.remote.key, self:domain()),
    headers = token and { ["e2b-traffic-access-token"] = token },
  }
end

return Machine
