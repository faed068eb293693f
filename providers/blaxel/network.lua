---Network policies as Blaxel's `spec.network`, and back.
local egress = require "moonbox.hosted.egress"
local moonbox = require "moonbox"
local tables = require "moonbox.tables"

local network = {}

---@param policy moonbox.NetworkPolicy
---@return moonbox.Egress
function network.plan(policy)
  local plan = egress.plan("blaxel", policy)
  if plan.subnets.allow[1] or plan.subnets.deny[1] then
    egress.refuse("blaxel", "subnets", "its proxy knows only names: list the hosts in allow")
  end
  for _, host in ipairs(plan.open and plan.denied or plan.allowed) do
    if require("moonbox.core.address").parse(host) then
      egress.refuse("blaxel", "the address " .. host, "its proxy knows only names: write the host's name")
    end
  end
  return plan
end

---Every value goes as a secret, since Blaxel shows plain ones to whoever reads the sandbox's record.
---@param plan moonbox.Egress
---@param env table<string, string>
---@param secrets string[]
---@return table[]
local function routing(plan, env, secrets)
  local routes = moonbox.json.array()
  for host, headers in pairs(plan.headers) do
    local route = { destinations = { host }, headers = {}, secrets = {} }
    for name, header in pairs(headers) do
      local value = egress.value(header, env, secrets)
      local key = "moonbox-" .. #secrets
      route.headers[name], route.secrets[key] = ("{{SECRET:%s}}"):format(key), value
    end
    routes[#routes + 1] = route
  end
  return routes
end

---There is always a proxy, since none can be added later. An empty list of allowed domains would allow
---all. Without the firewall, a program could go round the proxy.
---@param policy moonbox.NetworkPolicy
---@param env table<string, string>
---@return table network
---@return string[] secrets
function network.encode(policy, env)
  local plan, secrets = network.plan(policy), {}
  local proxy = { routing = routing(plan, env, secrets) }
  if plan.allowed[1] then
    proxy.allowedDomains = plan.allowed
  elseif plan.denied[1] or not plan.open then
    proxy.forbiddenDomains = plan.open and plan.denied or { "*" }
  end
  local restricts = proxy.allowedDomains or proxy.forbiddenDomains
  return { proxy = proxy, firewall = restricts and { rulesets = { "proxy" } } }, secrets
end

---@param list? string[]
---@return string[]
local function sorted(list)
  local copy = tables.copy(list or {})
  table.sort(copy)
  return copy
end

---@param encoded? table
---@return moonbox.NetworkPolicy # Less its headers.
function network.decode(encoded)
  local proxy = (encoded or {}).proxy or {}
  local allowed, forbidden = sorted(proxy.allowedDomains), sorted(proxy.forbiddenDomains)
  return allowed[1] and { allow = allowed }
    or forbidden[1] == "*" and "deny-all"
    or forbidden[1] and { allow = { "*" }, deny = forbidden }
    or "allow-all"
end

---Blaxel's proxy is a preview feature, so an account may drop what it is sent.
---@param sent table
---@param kept? table
function network.confirm(sent, kept)
  local canonical = require("moonbox.identity").canonical
  local rulesets = " " .. table.concat(((kept or {}).firewall or {}).rulesets or {}, " ") .. " "
  if
    canonical(network.decode(sent)) ~= canonical(network.decode(kept))
    or sent.firewall and not rulesets:find " proxy "
  then
    moonbox.errors.raise(
      "capability_unsupported",
      "Blaxel has not taken the network policy",
      "ask Blaxel whether the workspace and the region have its egress proxy and firewall"
    )
  end
end

return network
