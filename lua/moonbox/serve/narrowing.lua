---Turns what a request asks of the network into a policy that lies within another.
local addresses = require "moonbox.core.address"
local pattern = require "moonbox.network.pattern"
local policies = require "moonbox.network.policy"
local refusals = require "moonbox.serve.refusals"
local schema = require "moonbox.schema"
local subnet = require "moonbox.network.subnet"
local tables = require "moonbox.tables"

local narrowing = {}

---In E2B's terms: all is allowed but `denyOut`, and `allowOut` beats that.
---@class moonbox.serve.NetworkWish
---@field allowInternetAccess? boolean
---@field allowOut? string[]
---@field denyOut? string[]
---@field rules? table<string, { transform?: { headers?: table<string, string> } }[]>

---@alias moonbox.serve.Allowance { pattern: moonbox.HostPattern, rules: moonbox.NetworkRule[] }

local MOST_ENTRIES = 1000

---@param text string
---@param cause? string
local function refuseBeyond(text, cause)
  refusals.raise(403, ("%s is beyond the template's network policy"):format(text), cause)
end

---@param range moonbox.Subnet
---@return boolean
local function isEverything(range)
  return subnet.ipv4Bits(range) == 0
end

---The pattern for the hosts that both cover. `wanted` has no port, and a "*" only at its start.
---@param allowed moonbox.HostPattern
---@param wanted moonbox.HostPattern
---@return moonbox.HostPattern?
local function meet(allowed, wanted)
  if pattern.covers(allowed, wanted.host) then
    return pattern.parse(pattern.join(wanted.host, allowed.port))
  elseif pattern.covers(wanted, allowed.host) then
    return allowed
  elseif not (wanted.wildcard and allowed.wildcard) then
    return nil
  end
  -- "api.*.test" and "*.eu.test" share "api.eu.test".
  local front = allowed.host:match("^(.+)" .. ("%.[^.]+"):rep(wanted.literals) .. "$")
  local shared = front and front .. wanted.host:sub(2)
  return shared and pattern.covers(allowed, shared) and pattern.parse(pattern.join(shared, allowed.port))
    or nil
end

---The allowance whose rules apply to all that `part` covers.
---@param allowances moonbox.serve.Allowance[]
---@param part moonbox.HostPattern
---@return moonbox.serve.Allowance?
local function governing(allowances, part)
  local best
  for _, entry in ipairs(allowances) do
    local wins = not best
      or pattern.isMoreSpecific(entry.pattern, best.pattern)
      or (entry.rules[1] and not pattern.isMoreSpecific(best.pattern, entry.pattern))
    best = wins and pattern.covers(entry.pattern, part.host, part.port or 0) and entry or best
  end
  return best
end

---Adds to `result` the parts of the allowances that lie within `wanted`, each with the rules that it had.
---@param allowances moonbox.serve.Allowance[]
---@param wanted moonbox.HostPattern
---@param result moonbox.serve.Allowance[]
local function restrict(allowances, wanted, result)
  for _, entry in ipairs(allowances) do
    local part = meet(entry.pattern, wanted)
    if part and governing(allowances, part) == entry then
      result[#result + 1] = { pattern = part, rules = entry.rules }
    end
  end
end

---A policy, taken apart.
---@class moonbox.serve.Bounds
---@field fields moonbox.PolicyTable
---@field allowances moonbox.serve.Allowance[]
---@field denials moonbox.HostPattern[]
---@field open moonbox.Subnet[]
---@field shut moonbox.Subnet[]
---@field refuse fun(text: string, cause?: string)

---@param policy moonbox.NetworkPolicy
---@param extraHosts string[]
---@return moonbox.serve.Bounds
local function boundsOf(policy, extraHosts)
  local fields = policies.asTable(policy)
  local allowances, denials, ranges = {}, {}, fields.subnets or {}
  policies.eachAllowed(fields, function(text, rules)
    allowances[#allowances + 1] = { pattern = assert(pattern.parse(text)), rules = rules }
  end)
  for _, text in ipairs(type(policy) == "table" and extraHosts or {}) do
    local parsed = assert(pattern.parse(text))
    allowances[#allowances + 1] = not governing(allowances, parsed) and { pattern = parsed, rules = {} }
      or nil
  end
  for index, text in ipairs(fields.deny or {}) do
    denials[index] = pattern.parse(text)
  end
  local open, shut = subnet.parseAll(ranges.allow), subnet.parseAll(ranges.deny)
  return {
    fields = fields,
    allowances = allowances,
    denials = denials,
    open = open,
    shut = shut,
    refuse = refuseBeyond,
  }
end

---@param bounds moonbox.serve.Bounds
---@param wanted moonbox.HostPattern
---@return boolean
local function allowsHost(bounds, wanted)
  for _, denial in ipairs(bounds.denials) do
    if pattern.covers(denial, wanted.host, 0) then
      return false
    end
  end
  for _, entry in ipairs(bounds.allowances) do
    if pattern.covers(entry.pattern, wanted.host) then
      return true
    end
  end
  return false
end

---Whether `subnets.allow` may have the range. That also opens private addresses, and goes around
---what a policy says of names.
---@param bounds moonbox.serve.Bounds
---@param range moonbox.Subnet
---@return boolean
local function allowsRange(bounds, range)
  local allowsAll = false
  for _, entry in ipairs(bounds.allowances) do
    local host = entry.pattern.host
    if entry.rules[1] and (host == "*" or addresses.parse(host)) then
      return false
    end
    allowsAll = allowsAll or (host == "*" and not entry.pattern.port)
  end
  return subnet.cover(bounds.open, range)
    or (allowsAll and #bounds.denials == 0 and not subnet.overlapsClosed(range))
end

---@param text string
---@param list string
---@return moonbox.HostPattern
local function parseHost(text, list)
  local parsed, problem = pattern.parse(text)
  if not parsed or parsed.port or parsed.host:find("*", 2, true) then
    local hint = problem or "write example.com or *.example.com, with no port"
    refusals.raise(400, ("%s has %q, which is no host"):format(list, text:sub(1, 300)), hint)
  end
  return parsed --[[@as moonbox.HostPattern]]
end

---@param wish moonbox.serve.NetworkWish
---@return moonbox.Subnet[] denied
---@return boolean closed Nothing but `allowOut` is wanted.
local function readDenials(wish)
  local denied, closed = {}, wish.allowInternetAccess == false
  for index, text in ipairs(wish.denyOut or {}) do
    denied[index] = subnet.parse(text)
      or error(refusals.new(400, ("denyOut has %q, which is no address or range"):format(text:sub(1, 300))))
    closed = closed or isEverything(denied[index])
  end
  return denied, closed
end

---@param bounds moonbox.serve.Bounds
---@param wish moonbox.serve.NetworkWish
---@param closed boolean
---@return moonbox.HostPattern[] hosts
---@return moonbox.Subnet[] ranges
---@return moonbox.Subnet[] holes Every address that is asked for.
---@return boolean everything
local function readAllowed(bounds, wish, closed)
  local hosts, ranges, holes, everything = {}, {}, {}, false
  for _, text in ipairs(wish.allowOut or {}) do
    local range = subnet.parse(text)
    holes[#holes + 1] = range
    if range and isEverything(range) then
      everything = true
    elseif range and subnet.cover(bounds.shut, range) then
      bounds.refuse(text)
    elseif range and allowsRange(bounds, range) then
      ranges[#ranges + 1] = range
    elseif range and (range.bits < 128 or subnet.isClosed(range.bytes)) then
      bounds.refuse(text)
    else
      hosts[#hosts + 1] = parseHost(range and addresses.format(range.bytes) or text, "allowOut")
      if not (range or closed) then
        refusals.raise(400, "names in allowOut need 0.0.0.0/0 in denyOut")
      elseif not allowsHost(bounds, hosts[#hosts]) then
        bounds.refuse(text)
      end
    end
  end
  return hosts, ranges, holes, everything
end

---@param text string
---@param given { transform?: { headers?: table<string, string> } }[]
---@return moonbox.NetworkRule[]
local function rulesOf(text, given)
  local transforms = {}
  for _, rule in ipairs(given) do
    transforms[#transforms + 1] = rule.transform
    for name in pairs(rule.transform and rule.transform.headers or {}) do
      if name:lower() == "host" then
        refuseBeyond("the header Host", "it could ask the server for another site")
      end
    end
  end
  local rules = { transforms[1] and { transform = transforms } or nil }
  schema.check(rules, require("moonbox.network.rules").list, { subject = "the rules for " .. text })
  return rules
end

---A rule allows nothing by itself, and never replaces one of the definition's.
---@param bounds moonbox.serve.Bounds
---@param wish moonbox.serve.NetworkWish
---@param allowances moonbox.serve.Allowance[]
---@return table<string, moonbox.NetworkRule[]>
local function withRules(bounds, wish, allowances)
  local ruled, all = {}, tables.copy(allowances)
  for text, given in pairs(wish.rules or {}) do
    local host = parseHost(text, "rules")
    if not allowsHost(bounds, host) then
      bounds.refuse(text)
    end
    ruled[#ruled + 1] = { pattern = host, rules = rulesOf(text, given) }
    restrict(allowances, host, all)
  end
  local allow = {}
  for _, entry in ipairs(all) do
    local key, own = pattern.join(entry.pattern.host, entry.pattern.port), governing(ruled, entry.pattern)
    if own and own.rules[1] and entry.rules[1] then
      bounds.refuse("a rule for " .. key, "the template has rules of its own for that host")
    end
    local rules = entry.rules[1] and entry.rules or own and own.rules
    allow[key] = rules and rules[1] and rules or allow[key] or {}
  end
  return allow
end

---Hosts that are added to every policy can be taken out again only by a denial.
---@param extraHosts string[]
---@param wanted moonbox.HostPattern[]
---@param deny string[]
local function denyExtras(extraHosts, wanted, deny)
  for _, text in ipairs(extraHosts) do
    local extra, inside, touched = assert(pattern.parse(text)), false, false
    for _, host in ipairs(wanted) do
      inside, touched = inside or pattern.covers(host, extra.host), touched or meet(extra, host) ~= nil
    end
    if touched and not inside then
      refusals.raise(
        501,
        ("a part of %s, from MOONBOX_EGRESS_ALLOWLIST, cannot be allowed alone"):format(text)
      )
    end
    deny[#deny + 1] = not inside and text or nil
  end
end

---@param ceiling moonbox.NetworkPolicy
---@param wish moonbox.serve.NetworkWish
---@param extraHosts string[] What is added to any policy that is a table.
---@param lenient? boolean Leaves out what is beyond the ceiling, and does not refuse it.
---@return moonbox.NetworkPolicy
function narrowing.narrow(ceiling, wish, extraHosts, lenient)
  local count = #(wish.allowOut or {}) + #(wish.denyOut or {}) + tables.count(wish.rules or {})
  if count > MOST_ENTRIES then
    refusals.raise(400, ("the network settings are over the limit of %d entries"):format(MOST_ENTRIES))
  end
  local bounds = boundsOf(ceiling, extraHosts)
  bounds.refuse = lenient and function() end or bounds.refuse
  local fields, denied, closed = bounds.fields, readDenials(wish)
  local hosts, ranges, holes, everything = readAllowed(bounds, wish, closed)
  local allowances, open, shut, deny = bounds.allowances, {}, {}, tables.copy(fields.deny or {})
  if closed and not everything then
    allowances = {}
    for _, host in ipairs(hosts) do
      restrict(bounds.allowances, host, allowances)
    end
    denyExtras(extraHosts, hosts, deny)
  else
    ranges = bounds.open
    -- In moonbox deny wins, so what is asked for is cut out of the denials.
    for index, range in ipairs(subnet.without(everything and {} or denied, holes)) do
      shut[index] = range.text
    end
  end
  for index, range in ipairs(ranges) do
    open[index] = range.text
  end
  for _, range in ipairs(bounds.shut) do
    shut[#shut + 1] = range.text
  end
  local narrowed = {
    allow = withRules(bounds, wish, allowances),
    deny = deny,
    subnets = { allow = open, deny = shut },
    hosts = fields.hosts,
    caFile = fields.caFile,
    onRequest = fields.onRequest,
  }
  return policies.allowsNothing(narrowed) and "deny-all" or narrowed
end

return narrowing
