---What may leave a sandbox, and what may reach into it.
local errors = require "moonbox.errors"
local schema = require "moonbox.schema"

---@class moonbox.Sandbox
local Sandbox = require "moonbox.sandbox"
local tables = require "moonbox.tables"

---Replaces the network policy, at once and for good.
---@param policy moonbox.NetworkPolicy
function Sandbox:setNetworkPolicy(policy)
  schema.check(policy, require("moonbox.network.policy").rule, { subject = "the network policy" })
  require("moonbox.network.changes").set(self, policy, "setNetworkPolicy")
end

---What the gateway has allowed and refused, oldest first.
---@param options? { since?: integer } Milliseconds since 1970.
---@return moonbox.NetworkDecision[]
function Sandbox:networkLog(options)
  local since = schema.options(options, { since = "integer" }, "sb:networkLog").since
  if not self._instance.plumbing then
    errors.raise(
      "capability_unsupported",
      ("the provider %s has no gateway of moonbox's, and so no network log"):format(
        self._definition.providerName
      )
    )
  end
  return require("moonbox.network.log").read(self, since)
end

---The ports that any caller has exposed.
---@return integer[]
function Sandbox:ports()
  return tables.copy(self:_currentRecord().ports or {})
end

---@param sandbox moonbox.Sandbox
---@param port integer
local function remember(sandbox, port)
  if not tables.contains(sandbox:ports(), port) then
    sandbox:_updateRecord(function(record)
      record.ports = record.ports or {}
      if not tables.contains(record.ports, port) then
        table.insert(record.ports, port)
        table.sort(record.ports)
      end
    end)
  end
end

---The keeper opens every port in the record.
---@param sandbox moonbox.Sandbox
---@param port integer
---@return { url: string }
local function exposeThroughKeeper(sandbox, port)
  remember(sandbox, port)
  sandbox._networkIsStale = true
  sandbox:_transport()
  return { url = ("http://127.0.0.1:%d"):format(sandbox._keeper.ports[tostring(port)]) }
end

---Makes a server in the sandbox reachable from the host.
---@param port integer
---@return { url: string }
function Sandbox:exposePort(port)
  schema.check(port, schema.port, { subject = "the port" })
  port = math.tointeger(port) --[[@as integer]]
  self:_require("previewUrls", "exposing a port")
  if self._instance.plumbing then
    return exposeThroughKeeper(self, port)
  end
  local expose = self._instance.exposePort
    or error(
      errors.new(
        "provider_misconfigured",
        ("the provider %s has previewUrls but no exposePort"):format(self._definition.providerName)
      )
    )
  local endpoint = expose(port)
  remember(self, port)
  return endpoint
end

---Exposes a port whose address nobody needs yet.
---@param port integer
function Sandbox:_declarePort(port)
  if self._instance.exposesOnDemand then
    return remember(self, port)
  end
  self:exposePort(port)
end

---The address of a port that is already exposed.
---@param port integer
---@param protocol? "http"|"ws"
---@return { url: string }
function Sandbox:endpoint(port, protocol)
  schema.check(protocol or "http", schema.oneOf { "http", "ws" }, { subject = "the protocol" })
  if not tables.contains(self:ports(), port) then
    errors.raise("not_found", ("port %s is not exposed"):format(port), "sb:exposePort(port) exposes it")
  end
  local endpoint = self:exposePort(port)
  endpoint.url = endpoint.url:gsub("^http", protocol or "http")
  return endpoint
end
