---The grammar of network policies.
local schema = require "moonbox.schema"

local policy = {}

---@class moonbox.PolicyTable
---@field allow? table<integer|string, string|moonbox.NetworkRule[]>
---@field deny? string[]
---@field subnets? { allow?: string[], deny?: string[] }
---@field hosts? table<string, string>
---@field caFile? string
---@field onRequest? fun(request: moonbox.EgressRequest): any

---@alias moonbox.NetworkPolicy "allow-all"|"deny-all"|moonbox.PolicyTable

---@param text any
---@param path moonbox.Path
---@return moonbox.HostPattern
local function checkPattern(text, path)
  schema.check(text, "string", path)
  local parsed, problem = require("moonbox.network.pattern").parse(text)
  if not parsed then
    schema.fail(path, ("has %q, which is no host pattern"):format(text:sub(1, 300)), problem)
  end
  return parsed --[[@as moonbox.HostPattern]]
end

---@param parsed moonbox.HostPattern
---@return moonbox.Rule
local function rulesFor(parsed)
  return function(value, path)
    local rules = require "moonbox.network.rules"
    schema.check(value, rules.list, path)
    rules.eachHeader(parsed.literals == 0 and value or {}, function(header)
      if type(header) ~= "string" then
        schema.fail(path, "would send a secret to any host", "name the host that it belongs to")
      end
    end)
  end
end

---@type moonbox.Rule
local function allowList(value, path)
  if type(value) ~= "table" then
    return "a list of hosts, or a table of rules by host"
  end
  local ruled = {}
  for key, item in pairs(value) do
    if type(key) == "string" then
      local parsed = checkPattern(key, path)
      local spelling = parsed.host .. " " .. (parsed.port or "")
      if ruled[spelling] then
        schema.fail(path, ("has rules for both %q and %q, which are one host"):format(ruled[spelling], key))
      end
      ruled[spelling] = key
      schema.checkField(item, rulesFor(parsed), path, key)
    elseif math.type(key) == "integer" and type(item) == "string" then
      checkPattern(item, path)
    else
      schema.fail(path, "has an item that is no host", 'rules go under their host: ["example.com"] = { ... }')
    end
  end
end

local ranges = schema.list(function(value)
  local valid = type(value) == "string" and require("moonbox.network.subnet").parse(value)
  return not valid and 'a range such as "10.2.0.0/16"' or nil
end)

local pins = schema.map(function(value, path)
  local addresses = require "moonbox.core.address"
  if
    not addresses.name(path[#path] --[[@as string]])
  then
    schema.fail(path, "must be under a host name, with no wildcard or port")
  end
  return not (type(value) == "string" and addresses.parse(value)) and "an IP address" or nil
end)

local fields = {
  allow = allowList,
  deny = schema.list(function(value, path)
    checkPattern(value, path)
  end),
  subnets = { allow = ranges, deny = ranges },
  hosts = pins,
  caFile = schema.text,
  onRequest = "function",
}

---Calls `visit` with each allowed pattern as written, and its rules.
---@param value moonbox.NetworkPolicy
---@param visit fun(text: string, rules: moonbox.NetworkRule[])
function policy.eachAllowed(value, visit)
  for key, item in pairs(type(value) == "table" and value.allow or {}) do
    if type(key) == "string" then
      visit(key, item --[[@as moonbox.NetworkRule[] ]])
    else
      visit(item --[[@as string]], {})
    end
  end
end

---Every service of the host listens on its loopback, so a name for that opens one port at a time.
---@param value moonbox.PolicyTable
---@param path moonbox.Path
local function checkLoopbackPins(value, path)
  local addresses, pattern = require "moonbox.core.address", require "moonbox.network.pattern"
  for written, address in pairs(value.hosts or {}) do
    local name, covered = assert(addresses.name(written)), {}
    policy.eachAllowed(value, function(text)
      local parsed = assert(pattern.parse(text))
      covered[parsed.port and "withPort" or "without"] = pattern.covers(parsed, name)
        or covered[parsed.port and "withPort" or "without"]
    end)
    local isLoopback = require("moonbox.network.subnet").isLoopback(assert(addresses.parse(address)))
    if isLoopback and covered.without and not covered.withPort then
      schema.fail(
        path,
        ("pins %s to the host's loopback, so it must be allowed with a port"):format(name),
        ('write "%s:PORT" in allow'):format(name)
      )
    end
  end
end

---@type moonbox.Rule
function policy.rule(value, path)
  if type(value) == "table" then
    schema.check(value, fields, path)
    checkLoopbackPins(value, path)
  elseif value ~= "allow-all" and value ~= "deny-all" then
    return '"allow-all", "deny-all" or a table'
  end
end

---@param value moonbox.NetworkPolicy
---@return moonbox.PolicyTable
function policy.asTable(value)
  return type(value) == "table" and value or { allow = { value == "allow-all" and "*" or nil } }
end

---@param value moonbox.NetworkPolicy
---@return boolean
function policy.allowsNothing(value)
  if type(value) == "string" then
    return value == "deny-all"
  end
  return not next(value.allow or {}) and not next((value.subnets or {}).allow or {})
end

---Whether it changes requests, or looks into them, and does more than let hosts through.
---@param value moonbox.NetworkPolicy
---@return boolean
function policy.hasRules(value)
  local found = type(value) == "table" and value.onRequest ~= nil
  policy.eachAllowed(value, function(_, rules)
    found = found or rules[1] ~= nil
  end)
  return found
end

return policy
