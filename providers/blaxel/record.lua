---A backend's options as the record from which Blaxel creates a sandbox.
local duration = require "moonbox.duration"
local schema = require "moonbox.schema"

local record = {}

local DEFAULT_IMAGE, DEFAULT_MEMORY = "blaxel/ts-app:latest", 4096

---@type moonbox.Rule
function record.lifecycleRule(value, path)
  schema.check(value, require("moonbox.option_rules").lifecycle, path)
  for _, policy in ipairs(value.expirationPolicies or {}) do
    if policy.action ~= "delete" then
      schema.fail(path, 'can only "delete" on blaxel', "an idle Blaxel sandbox goes on standby by itself")
    end
  end
end

---Blaxel reads one whole number and one unit, of seconds at the least.
---@param text string
---@return string
local function span(text)
  return text:match "^%d+[smhdw]$" or ("%ds"):format(math.ceil(duration.parse(text) / 1000))
end

---@param policy { type: string, value: string, action: string }
---@return table
local function expiration(policy)
  local moment = policy.type == "date" and require("moonbox.timestamp").parse(policy.value)
  local value = moment and os.date("!%Y-%m-%dT%H:%M:%SZ", math.ceil(moment / 1000)) or span(policy.value)
  return { type = policy.type, value = value, action = policy.action }
end

---@param items? table
---@param convert fun(value: any, key: any): table
---@return table[]? # Nil for none.
local function listOf(items, convert)
  local list = {}
  for key, value in pairs(items or {}) do
    list[#list + 1] = convert(value, key)
  end
  return list[1] and list
end

---@param spec moonbox.SandboxSpec
---@param region? string Where the options name none.
---@return table # Its `spec`, less the network.
function record.spec(spec, region)
  local options = spec.options --[[@as table]]
  local policies = listOf((options.lifecycle or {}).expirationPolicies, expiration)
  return {
    region = options.region or region,
    runtime = {
      image = options.image or DEFAULT_IMAGE,
      memory = options.memory or DEFAULT_MEMORY,
      generation = "mk3",
      ttl = options.ttl and span(options.ttl),
      extraArgs = options.extraArgs,
      envs = listOf(options.envs, function(value, name)
        return { name = name, value = value }
      end),
      ports = listOf(options.ports, function(port)
        return { target = port, protocol = "HTTP" }
      end),
    },
    volumes = listOf(options.volumes, function(volume)
      return { name = volume.name, mountPath = volume.mountPath, readOnly = volume.readOnly or false }
    end),
    lifecycle = policies and { expirationPolicies = policies },
  }
end

return record
