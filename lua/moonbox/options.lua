---The options of a backend: their rules, their defaults, and what a provider needs to honour them.
local errors = require "moonbox.errors"
local paths = require "moonbox.paths"
local schema = require "moonbox.schema"
local tables = require "moonbox.tables"

local options = {}

---@class moonbox.Options
---@field image? string
---@field memory? integer MB.
---@field cpus? number
---@field pids? integer
---@field envs? table<string, string>
---@field labels? table<string, string>
---@field user? string
---@field ports? integer[]
---@field region? string
---@field volumes? { name: string, mountPath: string, readOnly?: boolean }[]
---@field mounts? { source: string|table, mountPoint: string, mode?: "ro"|"rw"|"overlay" }[]
---@field ttl? string
---@field lifecycle? { expirationPolicies?: { type: string, value: string, action?: "delete"|"stop" }[] }
---@field idleTimeoutMs? integer|false
---@field networkPolicy? moonbox.NetworkPolicy
---@field allowUnenforcedEgress? boolean
---@field timeoutMs? integer
---@field startupTimeoutMs? integer
---@field processOutputBufferBytes? integer
---@field journalBytes? integer
---@field namePrefix? string
---@field backendName? string
---@field directory? string

---A rule that loads only when its option is used.
---@param module string
---@param name string
---@return moonbox.Rule
local function ruleFrom(module, name)
  return function(value, path)
    schema.check(value, require(module)[name], path)
  end
end

local milliseconds = schema.integer(0)

---@type table<string, moonbox.Rule>
options.rules = {
  image = schema.text,
  memory = schema.positive,
  cpus = function(value)
    return not (type(value) == "number" and value > 0 and value < math.huge) and "a number above 0" or nil
  end,
  pids = schema.positive,
  envs = schema.environment,
  labels = schema.map "string",
  user = schema.text,
  ports = schema.list(schema.port),
  region = schema.text,
  volumes = ruleFrom("moonbox.option_rules", "volumes"),
  mounts = ruleFrom("moonbox.option_rules", "mounts"),
  ttl = ruleFrom("moonbox.duration", "rule"),
  lifecycle = ruleFrom("moonbox.option_rules", "lifecycle"),
  idleTimeoutMs = function(value, path)
    return value ~= false and milliseconds(value, path) and "a whole number of at least 0, or false for never"
      or nil
  end,
  networkPolicy = ruleFrom("moonbox.network.policy", "rule"),
  allowUnenforcedEgress = "boolean",
  timeoutMs = schema.positive,
  startupTimeoutMs = schema.positive,
  processOutputBufferBytes = schema.integer(1, 1 << 30),
  journalBytes = schema.positive,
  namePrefix = function(value)
    local fits = type(value) == "string" and #value <= 20 and value:find "^[%l%d][%l%d-]*$"
    return not fits and "up to 20 lower-case letters, digits and hyphens" or nil
  end,
  backendName = schema.text,
}

---A provider honours one of these if it has the capability, or lists the key as its own.
options.capabilities = {
  image = "images",
  memory = "resourceLimits",
  cpus = "resourceLimits",
  pids = "resourceLimits",
  user = "users",
  ports = "previewUrls",
  region = "regions",
  volumes = "persistentVolumes",
  mounts = "mounts",
  ttl = "expiration",
  lifecycle = "expiration",
}

---@param name string
---@param problem string
local function refuseVariable(name, problem)
  errors.raise("provider_misconfigured", ("%s %s"):format(name, problem))
end

---The items of a comma-separated variable.
---@param name string
---@return string[]
function options.listVariable(name)
  local items = {}
  for item in (paths.variable(name) or ""):gmatch "[^,]+" do
    items[#items + 1] = item:match "^%s*(.*%S)"
  end
  return items
end

---@param envs? table<string, string>
---@return table<string, string>
local function withPassthrough(envs)
  local merged = {}
  for position, item in ipairs(options.listVariable "MOONBOX_ENV_PASSTHROUGH") do
    local name, value = item:match "^([^=%s]+)%s*=(.*)$"
    if not name then
      refuseVariable(
        "MOONBOX_ENV_PASSTHROUGH",
        ("has an item that is not KEY=value: number %d"):format(position)
      )
    end
    merged[name] = value
  end
  return tables.copy(merged, envs)
end

---@return integer?
local function timeoutVariable()
  local text = paths.variable "MOONBOX_TIMEOUT_MS"
  local ms = text and text:find "^%s*%d+%s*$" and math.tointeger(tonumber(text))
  if text and not (ms and ms > 0) then
    refuseVariable(
      "MOONBOX_TIMEOUT_MS",
      ("must be a whole number of milliseconds above 0, not %q"):format(text)
    )
  end
  return ms or nil
end

---@return boolean
local function consentVariable()
  local text = paths.variable "MOONBOX_ALLOW_UNENFORCED_EGRESS" or "0"
  local meaning = ({ ["1"] = true, ["true"] = true, ["0"] = false, ["false"] = false })[text
    :lower()
    :match "%S+"]
  if meaning == nil then
    refuseVariable("MOONBOX_ALLOW_UNENFORCED_EGRESS", ("must be 1 or 0, not %q"):format(text))
  end
  return meaning == true
end

---The options as written, then the environment, then the defaults.
---@param written moonbox.Options
---@param providerName string
---@return moonbox.Options
function options.resolve(written, providerName)
  local resolved = tables.copy({
    region = paths.variable "MOONBOX_REGION",
    idleTimeoutMs = 300000,
    allowUnenforcedEgress = consentVariable(),
    timeoutMs = timeoutVariable() or 900000,
    startupTimeoutMs = 60000,
    processOutputBufferBytes = 1 << 20,
    journalBytes = 64 << 20,
    namePrefix = "moonbox",
    backendName = providerName,
  }, written)
  resolved.envs = withPassthrough(written.envs)
  return resolved
end

return options
