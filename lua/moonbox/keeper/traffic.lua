---Answers the gateway's questions about look-ups and connections, and logs each answer.
local addresses = require "moonbox.core.address"
local errors = require "moonbox.errors"
local pattern = require "moonbox.network.pattern"
local route = require "moonbox.keeper.route"
local tasks = require "moonbox.tasks"

local traffic = {}

---@class moonbox.Flow
---@field kind "tcp"|"udp"|"port"
---@field host string The name that the sandbox looked up, or else the address.
---@field address? string Set where it named no host.
---@field port integer
---@field verdict? moonbox.Verdict Set once it is allowed.
---@field scrutiny? string
---@field pin? string
---@field targets string[] The addresses that it may be connected to.
---@field serverName? string
---@field problem? string Why it has no route, though its requests may find their own.

---@class moonbox.Traffic
---@field keeper moonbox.Keeper
---@field flows table<integer, moonbox.Flow>
---@field private standIns moonbox.StandIns
---@field private pending integer
local Traffic = {}
Traffic.__index = Traffic

local MOST_PENDING = 10000
local TYPE_A, TYPE_AAAA = 1, 28
local HTTP_PORT = 80
local NO_ROUTE = "it has no address" -- as the gateway words it
-- These records would hand out real addresses, and keys for hiding the TLS server name.
local withheldTypes = { [64] = true, [65] = true, [255] = true, [251] = true, [252] = true }
-- Where the server depends on what the client says, it is dialled only if the client is silent.
local SILENCE_MS = 200

---@param keeper moonbox.Keeper
---@return moonbox.Traffic
function traffic.new(keeper)
  local standIns = require("moonbox.keeper.stand_ins").new()
  for name in pairs(keeper:currentJudge().allow.exact) do
    standIns:addressOf(name)
  end
  return setmetatable({ keeper = keeper, flows = {}, standIns = standIns, pending = 0 }, Traffic)
end

---@param entry table Its kind and its host, at least.
---@param outcome moonbox.Verdict|string A string says what failed.
function Traffic:log(entry, outcome)
  if type(outcome) == "string" then
    entry.decision, entry.reason = "failed", outcome
  else
    entry.decision = outcome.allowed and "allowed" or "refused"
    entry.rule, entry.reason = outcome.rule, outcome.reason
  end
  self.keeper.log(entry)
end

---@param flow moonbox.Flow
---@param outcome moonbox.Verdict|string
---@param host? string
function Traffic:logFlow(flow, outcome, host)
  self:log({ kind = flow.kind, host = host or flow.host, port = flow.port }, outcome)
end

---@param event moonbox.GatewayEvent
---@return table?
function Traffic:lookup(event)
  local keeper, name = self.keeper, event.text
  local judge = keeper:currentJudge()
  local verdict = judge:host(name)
  if event.type ~= TYPE_AAAA then -- that one comes with an A
    self:log({ kind = "lookup", host = name }, verdict)
  end
  if not verdict.allowed then
    return { absent = true }
  end
  -- The name may exist only for the host's proxy, or for a rule that forwards it.
  local isOurs = judge.pins[name] or verdict.rules or route.proxyFor(keeper, name, 0, "tcp") ~= nil
  isOurs = isOurs or route.proxyFor(keeper, name, 0, "http") ~= nil
  local resolver = require "moonbox.keeper.resolver"
  if event.type ~= TYPE_A and event.type ~= TYPE_AAAA then
    if not (judge.pins[name] or withheldTypes[event.type]) then
      return { reply = resolver.records(name, event.type) }
    end
  elseif not isOurs then
    local found, isAbsent = resolver.addresses(name)
    if #found == 0 then
      return { absent = isAbsent }
    end
  end
  return { address = self.standIns:addressOf(name) }
end

---@param flow moonbox.Flow
---@return moonbox.Verdict
function Traffic:verdictOn(flow)
  local judge = self.keeper:currentJudge()
  local verdict = flow.address and judge:bareAddress(flow.address, flow.port)
    or judge:host(flow.host, flow.port)
  return flow.kind == "udp" and judge:datagrams(verdict, flow.port) or verdict
end

---@param judge moonbox.Judge
---@param verdict moonbox.Verdict
---@param isProxied boolean Its plain requests go to a proxy, which takes them one by one.
---@return string
local function scrutinyOf(judge, verdict, isProxied)
  if judge.hasHook or verdict.rules then
    return judge.hasHook and "httpOnly" or "open"
  end
  return verdict.anyName and not judge.hasDenials and not isProxied and "none" or "names"
end

---@private
---@param flow moonbox.Flow
---@return table?
function Traffic:admit(flow)
  local keeper = self.keeper
  local judge, verdict = keeper:currentJudge(), self:verdictOn(flow)
  if not verdict.allowed then
    return self:logFlow(flow, verdict)
  end
  local found, problem = route.find(keeper, flow.host, flow.port, flow.kind --[[@as moonbox.RouteKind]])
  if judge ~= keeper:currentJudge() then
    return self:admit(flow)
  end
  local isProxied = flow.kind == "tcp" and route.proxyFor(keeper, flow.host, flow.port, "http") ~= nil
  local opens = judge.hasHook or verdict.rules ~= nil
  if not found and (type(problem) ~= "string" or not (opens or isProxied)) then
    return self:logFlow(flow, assert(problem))
  end
  self:logFlow(flow, verdict)
  flow.verdict, flow.pin, flow.targets = verdict, judge.pins[flow.host], found and found.targets or {}
  flow.problem = not found and problem --[[@as string]] or nil
  local waits = opens or (isProxied and (flow.port == HTTP_PORT or found and found.tunnel))
  flow.scrutiny = flow.kind == "tcp" and scrutinyOf(judge, verdict, isProxied) or nil
  return {
    host = flow.host,
    route = found,
    scrutiny = flow.scrutiny,
    dialDelayMs = waits and SILENCE_MS or 0,
  }
end

---@param event moonbox.GatewayEvent
---@return table?
function Traffic:connection(event)
  return self:admit(self.flows[event.id] or error(errors.new("cancelled", "the connection is gone")))
end

Traffic.datagram = Traffic.connection

---@param event moonbox.GatewayEvent
---@return table?
function Traffic:visitor(event)
  return { stream = self.keeper.plumbing.connect(event.port) }
end

---@param event moonbox.GatewayEvent
---@return table?
function Traffic:serverName(event)
  local flow, name = self.flows[event.id], assert(pattern.normalize(event.text))
  local refusal = flow
    and self.keeper:currentJudge():otherName(assert(flow.verdict), flow.host, name, flow.port)
  if refusal or not flow then
    return refusal and self:logFlow(flow, refusal, name)
  end
  flow.serverName = name
  return {}
end

---@param event moonbox.GatewayEvent
---@return table?
function Traffic:request(event)
  return require("moonbox.keeper.requests").answer(self, event)
end

---@private
---@param event moonbox.GatewayEvent
function Traffic:remember(event)
  local name = self.standIns.names[event.address]
  local isVisitor = event.kind == "visitor"
  self.flows[event.id] = {
    kind = isVisitor and "port" or event.kind == "datagram" and "udp" or "tcp",
    host = isVisitor and "localhost" or name or addresses.format(event.address),
    address = not name and event.address or nil,
    port = event.port,
    targets = {},
  }
end

---A question that cannot be answered is refused.
---@private
---@param event moonbox.GatewayEvent
function Traffic:answer(event)
  local ok, answer = pcall(self[event.kind], self, event)
  local flow = self.flows[event.flow or event.id]
  if not ok and flow then
    self:logFlow(flow, errors.messageOf(answer))
  end
  self.keeper.gateway:answer(event.id, ok and answer or nil)
end

---@param event moonbox.GatewayEvent
function Traffic:handle(event)
  local kind, flow = event.kind, self.flows[event.id]
  if kind == "closed" then
    self.flows[event.id] = nil
  elseif kind == "refused" or kind == "failed" then
    if flow then
      local refusal = { allowed = false, rule = "protocol", reason = event.text }
      self:logFlow(
        flow,
        kind == "refused" and refusal or event.text == NO_ROUTE and flow.problem or event.text
      )
    end
  elseif self.pending >= MOST_PENDING then
    self.keeper.gateway:answer(event.id)
  else
    if event.address then
      self:remember(event)
    end
    self.pending = self.pending + 1
    tasks.spawn(function()
      self:answer(event)
      self.pending = self.pending - 1
    end)
  end
end

---Why a connection that was allowed may not go on under the present policy. Nil where it may.
---@private
---@param flow moonbox.Flow
---@return moonbox.Verdict?
function Traffic:objection(flow)
  local judge, verdict = self.keeper:currentJudge(), self:verdictOn(flow)
  local pin = judge.pins[flow.host]
  local needsMore = judge.hasHook or (verdict.rules and flow.scrutiny ~= "open")
  if not verdict.allowed then
    return verdict
  elseif pin ~= flow.pin or (flow.scrutiny and flow.scrutiny ~= "httpOnly" and needsMore) then
    return { allowed = false, rule = verdict.rule, reason = "it was made under other rules" }
  end
  for _, address in ipairs(flow.targets) do
    local byAddress = judge:address(address, flow.port, pin ~= nil)
    if byAddress and not byAddress.allowed then
      return byAddress
    end
  end
  flow.verdict = verdict
  return judge:otherName(verdict, flow.host, flow.serverName or flow.host, flow.port)
end

---Closes what a new policy no longer allows.
function Traffic:review()
  for id, flow in pairs(self.flows) do
    local objection = flow.verdict and self:objection(flow)
    if objection then
      local reason = "closed by a new policy: " .. objection.reason
      self:logFlow(flow, { allowed = false, rule = objection.rule, reason = reason })
      self.flows[id] = nil
      self.keeper.gateway:answer(id)
    elseif
      flow.scrutiny == "none" and scrutinyOf(self.keeper:currentJudge(), flow.verdict, false) ~= "none"
    then
      flow.scrutiny = "names"
      self.keeper.gateway:answer(id, {})
    end
  end
end

return traffic
