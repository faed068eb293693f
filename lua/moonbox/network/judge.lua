---What a policy says about a host, a port or an address. It asks nothing of the network.
local addresses = require "moonbox.core.address"
local pattern = require "moonbox.network.pattern"
local policies = require "moonbox.network.policy"
local subnet = require "moonbox.network.subnet"

local judge = {}

---@class moonbox.Verdict
---@field allowed boolean
---@field rule string The part of the policy that decided.
---@field reason? string Why not.
---@field rules? moonbox.NetworkRule[] Those that apply, where there are any.
---@field anyName? boolean The connection may ask its server for other names.
---@field named? boolean The pattern names this very port.

---@class moonbox.PatternEntry
---@field pattern moonbox.HostPattern
---@field rule string
---@field rules? moonbox.NetworkRule[]

---@alias moonbox.PatternSet { exact: table<string, moonbox.PatternEntry[]>, wild: moonbox.PatternEntry[] }

---@class moonbox.Judge
---@field pins table<string, string> Addresses by name.
---@field hasHook boolean
---@field hasDenials boolean
---@field allow moonbox.PatternSet
---@field private deny moonbox.PatternSet
---@field private extra moonbox.PatternSet
---@field private openRanges moonbox.Subnet[]
---@field private shutRanges moonbox.Subnet[]
---@field private otherwise moonbox.Verdict
local Judge = {}
Judge.__index = Judge

local HTTPS_PORT = 443
local resolverPorts = { [53] = true, [853] = true }

---@param rule string
---@param reason string
---@return moonbox.Verdict
local function refusal(rule, reason)
  return { allowed = false, rule = rule, reason = reason }
end

---@param set moonbox.PatternSet
---@param text string
---@param rule string
---@param rules? moonbox.NetworkRule[]
local function add(set, text, rule, rules)
  local parsed = assert(pattern.parse(text))
  local list = parsed.wildcard and set.wild or set.exact[parsed.host] or {}
  list[#list + 1] = { pattern = parsed, rule = rule, rules = rules and rules[1] and rules or nil }
  set.exact[parsed.host] = not parsed.wildcard and list or nil
end

---@param texts? string[]
---@param prefix string
---@return moonbox.PatternSet
local function setOf(texts, prefix)
  local set = { exact = {}, wild = {} }
  for _, text in ipairs(texts or {}) do
    add(set, text, prefix .. text)
  end
  return set
end

---The most specific entry that covers the host.
---@param set moonbox.PatternSet
---@param host string
---@param port? integer Nil for any; 0 for every one.
---@return moonbox.PatternEntry?
local function find(set, host, port)
  local best
  for _, list in ipairs { set.exact[host] or {}, set.wild } do
    for _, entry in ipairs(list) do
      if
        pattern.covers(entry.pattern, host, port)
        and (
          not best
          or pattern.isMoreSpecific(entry.pattern, best.pattern)
          or (entry.rules and not pattern.isMoreSpecific(best.pattern, entry.pattern))
        )
      then
        best = entry
      end
    end
    if best then
      return best
    end
  end
end

---@param policy moonbox.NetworkPolicy
---@param extraHosts? string[]
---@return moonbox.Judge
function judge.new(policy, extraHosts)
  local fields = type(policy) == "table" and policy or {}
  local self = setmetatable({
    allow = setOf(nil, ""),
    deny = setOf(fields.deny, "deny "),
    extra = setOf(policy ~= "deny-all" and extraHosts or nil, "--allow "),
    openRanges = subnet.parseAll((fields.subnets or {}).allow),
    shutRanges = subnet.parseAll((fields.subnets or {}).deny),
    pins = {},
    hasHook = fields.onRequest ~= nil,
    hasDenials = next(fields.deny or {}) ~= nil,
    otherwise = policy == "deny-all" and refusal("deny-all", "the policy allows nothing")
      or refusal("allow", "it is not on the allow list"),
  }, Judge)
  policies.eachAllowed(policy, function(text, rules)
    add(self.allow, text, "allow " .. text, rules)
  end)
  if policy == "allow-all" then
    add(self.allow, "*", "allow-all")
  end
  for name, address in pairs(fields.hosts or {}) do
    self.pins[assert(addresses.name(name))] = addresses.parse(address)
  end
  return self
end

---@param host string Normalised.
---@param port? integer Nil for a look-up, which passes if any port would.
---@return moonbox.Verdict
function Judge:host(host, port)
  local denied = find(self.deny, host, port or 0)
  if denied then
    return refusal(denied.rule, "it is on the deny list")
  end
  -- Added hosts come last, so that they cannot hide a host's rules.
  local entry = find(self.allow, host, port) or find(self.extra, host, port)
  if not entry then
    return self.otherwise
  end
  local pin = self.pins[host]
  if port and pin and not entry.pattern.port and subnet.isLoopback(pin) then
    return refusal("hosts", "a name for the host's loopback must be allowed with a port")
  end
  -- Where "*" allows every name, one name cannot be a way to another.
  local allowsAll = find(self.allow, "*", port) or find(self.extra, "*", port)
  return {
    allowed = true,
    rule = entry.rule,
    rules = entry.rules,
    named = entry.pattern.port ~= nil,
    anyName = entry.pattern.host == "*" or (allowsAll ~= nil and not entry.rules),
  }
end

---Whether the gateway may connect to an address, whichever name led to it. Nil where the policy
---has nothing to say.
---@param address string
---@param port integer
---@param isPinned? boolean
---@return moonbox.Verdict?
function Judge:address(address, port, isPinned)
  local carried = subnet.carried(address)
  local shut = subnet.find(self.shutRanges, address) or carried and subnet.find(self.shutRanges, carried)
  local text = addresses.format(address)
  local denied = self.deny.exact[text] and find({ exact = self.deny.exact, wild = {} }, text, port)
  local denial = shut and "subnets.deny " .. shut.text or denied and denied.rule
  if denial then
    return refusal(denial, text .. " is denied")
  end
  local open = subnet.find(self.openRanges, carried or address)
  if open then
    return { allowed = true, rule = "subnets.allow " .. open.text, anyName = true }
  elseif not isPinned and subnet.isClosed(address) then
    return refusal("private", text .. " is a private address, or the host's own")
  end
end

---A connection that names an address and no host.
---@param address string
---@param port integer
---@return moonbox.Verdict
function Judge:bareAddress(address, port)
  local verdict = self:host(addresses.format(address), port)
  local byAddress = self:address(address, port)
  if byAddress and not (byAddress.allowed and verdict.rules) then
    return byAddress
  elseif verdict.allowed and resolverPorts[port] and self.hasDenials and not verdict.named then
    return refusal("deny", "another name server could look up the names on the deny list")
  elseif verdict.allowed and not verdict.rules then
    verdict.anyName = true
  end
  return verdict
end

---The gateway cannot see which host a datagram is for, as QUIC names it, or apply rules to it.
---@param verdict moonbox.Verdict What holds for TCP.
---@param port integer
---@return moonbox.Verdict
function Judge:datagrams(verdict, port)
  if not verdict.allowed then
    return verdict
  elseif self.hasHook or verdict.rules then
    return refusal(self.hasHook and "onRequest" or verdict.rule, "UDP would go around the policy's rules")
  elseif port == HTTPS_PORT and (self.hasDenials or not verdict.anyName) then
    return refusal(verdict.rule, "QUIC could name another host; clients fall back to TCP")
  elseif not (verdict.anyName or verdict.named) then
    return refusal("allow", "UDP needs a pattern with its port")
  end
  return verdict
end

---Whether a connection that was allowed may ask its server for a host of another name. Nil if so.
---@param verdict moonbox.Verdict
---@param host string The one that it was allowed for.
---@param other string
---@param port integer
---@return moonbox.Verdict?
function Judge:otherName(verdict, host, other, port)
  if other == host then
    return nil
  elseif not verdict.anyName then
    return refusal("name", ("it was asked for on a connection to %s"):format(host))
  end
  local denied = find(self.deny, other, port)
  return denied and refusal(denied.rule, "it is on the deny list")
end

return judge
