---A network policy as hosted services take one: lists of hosts, and headers by host. What such lists
---cannot say is refused.
local errors = require "moonbox.errors"
local pattern = require "moonbox.network.pattern"
local policies = require "moonbox.network.policy"
local secret = require "moonbox.network.secret"

local egress = {}

---@class moonbox.Egress
---@field open boolean Every host is allowed, except those of `denied`.
---@field allowed string[] Names, addresses and "*.suffix", less those that are denied. Empty where it is open.
---@field denied string[] Empty unless it is open.
---@field headers table<string, table<string, any>> By host, then by name. `egress.value` gives their text.
---@field subnets { allow: string[], deny: string[] }

---@param provider string
---@param feature string
---@param advice string
function egress.refuse(provider, feature, advice)
  errors.raise(
    "capability_unsupported",
    ("the provider %s cannot enforce %s"):format(provider, feature),
    advice
  )
end

local hostOnly = "it works only where moonbox's own gateway carries the traffic, as on native"

---@param provider string
---@param text string
---@return moonbox.HostPattern
local function parse(provider, text)
  local parsed = assert(pattern.parse(text))
  if parsed.port then
    egress.refuse(
      provider,
      ("the port in %q"):format(text),
      "name the host alone, which covers all its ports"
    )
  elseif parsed.host:find("*", 2, true) then
    egress.refuse(
      provider,
      ("the inner * of %q"):format(text),
      "list the hosts, or use a pattern such as *.example.com"
    )
  end
  return parsed
end

---Whether `outer` covers every host that `inner` does.
---@param outer moonbox.HostPattern
---@param inner moonbox.HostPattern
---@return boolean
local function includes(outer, inner)
  return outer.host == inner.host
    or (outer.wildcard and inner.host ~= "*" and pattern.covers(outer, inner.host))
end

---With no `match`, the first rule hides the others.
---@param provider string
---@param rules moonbox.NetworkRule[]
---@return table<string, any>?
local function headersOf(provider, rules)
  for _, rule in ipairs(rules) do
    if rule.match then
      egress.refuse(
        provider,
        "a rule's match",
        "set the headers for every request to that host, or use native"
      )
    elseif rule.forwardURL then
      egress.refuse(provider, "forwardURL", "allow that server's host and call it directly, or use native")
    end
  end
  local headers = {}
  for _, transform in ipairs(rules[1] and rules[1].transform or {}) do
    for name, value in pairs(transform.headers or {}) do
      headers[name:lower()] = value
    end
  end
  return next(headers) and headers or nil
end

---Nil where the deny list leaves nothing of it.
---@param provider string
---@param allowed moonbox.HostPattern
---@param denials moonbox.HostPattern[]
---@return moonbox.HostPattern?
local function undenied(provider, allowed, denials)
  local partial
  for _, denied in ipairs(denials) do
    if includes(denied, allowed) then
      return nil
    end
    partial = partial or allowed.host ~= "*" and includes(allowed, denied) and denied
  end
  if partial then
    local feature = ("a denial of %s inside the allowed %s"):format(partial.host, allowed.host)
    egress.refuse(provider, feature, "allow the hosts one by one")
  end
  return allowed
end

---In moonbox only the most specific pattern's headers apply, and a service may apply them all.
---@param provider string
---@param hosts table<string, moonbox.HostPattern>
---@param headers table<string, table>
local function checkOverlaps(provider, hosts, headers)
  for ruled in pairs(headers) do
    for host, parsed in pairs(hosts[ruled].wildcard and hosts or {}) do
      if host ~= ruled and includes(hosts[ruled], parsed) then
        local feature = ("headers for %s that leave out %s"):format(ruled, host)
        egress.refuse(provider, feature, "give each host that needs them its own rule")
      end
    end
  end
end

---@param provider string
---@param policy moonbox.NetworkPolicy
---@return moonbox.Egress
function egress.plan(provider, policy)
  local fields = policies.asTable(policy)
  for _, key in ipairs { "onRequest", "caFile", "hosts" } do
    if fields[key] and (key ~= "hosts" or next(fields.hosts)) then
      egress.refuse(provider, key, hostOnly)
    end
  end
  local denials, hosts, headers = {}, {}, {}
  for index, text in ipairs(fields.deny or {}) do
    denials[index] = parse(provider, text)
  end
  policies.eachAllowed(fields, function(text, rules)
    local parsed, own = undenied(provider, parse(provider, text), denials), headersOf(provider, rules)
    if parsed then
      hosts[parsed.host], headers[parsed.host] = parsed, own or headers[parsed.host]
    end
  end)
  checkOverlaps(provider, hosts, headers)
  local subnets = fields.subnets or {}
  local plan = { open = hosts["*"] ~= nil, allowed = {}, denied = {}, headers = headers }
  plan.subnets = { allow = subnets.allow or {}, deny = subnets.deny or {} }
  for _, parsed in pairs(plan.open and denials or hosts) do
    table.insert(plan.open and plan.denied or plan.allowed, parsed.host)
  end
  table.sort(plan.allowed)
  return plan
end

---A header's text. A secret is read now.
---@param header string|moonbox.Secret
---@param env table<string, string>
---@param secrets string[] Gains what no message may show.
---@return string
function egress.value(header, env, secrets)
  if type(header) == "string" then
    secrets[#secrets + 1] = header
    return header
  end
  local value = secret.trimmed(
    header.compute and header.compute() or header.variable and env[header.variable]
  ) or error(
    errors.new(
      "provider_misconfigured",
      ("the secret %s is not set, or is not one line of text"):format(header.variable or "of a header"),
      "a hosted provider is given its value along with the network policy"
    )
  )
  secrets[#secrets + 1] = value
  return secret.formatted(value, header.format)
end

return egress
