---What may leave a sandbox, and what may reach into it.
local errors = require "moonbox.errors"
local schema = require "moonbox.schema"

---@class moonbox.Sandbox
local Sandbox = require "moonbox.sandbox"

---Replaces the network policy, at once and for good.
---@param policy moonbox.NetworkPolicy
function Sandbox:setNetworkPolicy(policy)
  schema.check(policy, require("moonbox.network.policy").rule, { subject = "the network policy" })
  require("moonbox.network").set(self, policy, "setNetworkPolicy")
end

---The ports that any caller has exposed.
---@return integer[]
function Sandbox:ports()
  local ports = self:_currentRecord().ports or {}
  return table.move(ports, 1, #ports, 1, {})
end

---@param ports integer[]
---@param wanted integer
---@return boolean
local function contains(ports, wanted)
  for _, port in ipairs(ports) do
    if port == wanted then
      return true
    end
  end
  return false
end

---Makes a server in the sandbox reachable from the host.
---@param port integer
---@return { url: string }
function Sandbox:exposePort(port)
  schema.check(port, schema.port, { subject = "the port" })
  port = math.tointeger(port) --[[@as integer]]
  self:_require("previewUrls", "exposing a port")
  local expose = self._instance.exposePort
    or error(
      errors.new(
        "provider_misconfigured",
        ("the provider %s has previewUrls but no exposePort"):format(self._definition.providerName)
      )
    )
  local endpoint = expose(port)
  if not contains(self:ports(), port) then
    self:_updateRecord(function(record)
      record.ports = record.ports or {}
      if not contains(record.ports, port) then
        table.insert(record.ports, port)
        table.sort(record.ports)
      end
    end)
  end
  return endpoint
end

---The address of a port that is already exposed.
---@param port integer
---@param protocol? "http"|"ws"
---@return { url: string }
function Sandbox:endpoint(port, protocol)
  schema.check(protocol or "http", schema.oneOf { "http", "ws" }, { subject = "the protocol" })
  if not contains(self:ports(), port) then
    errors.raise("not_found", ("port %s is not exposed"):format(port), "sb:exposePort(port) exposes it")
  end
  local endpoint = self:exposePort(port)
  endpoint.url = endpoint.url:gsub("^http", protocol or "http")
  return endpoint
end
