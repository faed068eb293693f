---Finds the way to an allowed host: its addresses that are not closed, or the host's proxy.
local addresses = require "moonbox.core.address"
local pattern = require "moonbox.network.pattern"
local subnet = require "moonbox.network.subnet"

local route = {}

---@class moonbox.Route
---@field addresses string 16 bytes each.
---@field port integer
---@field key string
---@field tunnel? string
---@field tls? string
---@field http2? boolean
---@field targets string[] The host's addresses that were checked.
---@field proxy? moonbox.Proxy Set where plain requests go to it as they are.

---@alias moonbox.RouteKind "tcp"|"udp"|"http"

---@param host string
---@return string[]
---@return boolean? isAbsent
local function addressesOf(host)
  local literal = addresses.parse(host)
  if literal then
    return { literal }
  end
  return require("moonbox.keeper.resolver").addresses(host)
end

---@param keeper moonbox.Keeper
---@param host string
---@param port integer
---@param kind moonbox.RouteKind
---@return moonbox.Proxy|false|nil
---@return string? problem
function route.proxyFor(keeper, host, port, kind)
  local variables = keeper.variables
  -- A proxy would look up a pinned name for itself.
  if kind == "udp" or not next(variables) or keeper:currentJudge().pins[host] then
    return nil
  end
  return require("moonbox.keeper.proxy").choose(variables, host, port, kind == "http")
end

---@param proxy moonbox.Proxy
---@param destination string
---@param targets string[]
---@param kind moonbox.RouteKind
---@return moonbox.Route?
---@return moonbox.Verdict|string?
local function throughProxy(proxy, destination, targets, kind)
  local found = addressesOf(proxy.host)
  if #found == 0 then
    return nil, "the host's proxy has no address"
  end
  local made = { addresses = table.concat(found), port = proxy.port, targets = targets }
  if kind == "http" then
    made.key, made.proxy = "proxy " .. pattern.join(proxy.host, proxy.port), proxy
  else
    local login = proxy.authorization and "Proxy-Authorization: " .. proxy.authorization .. "\r\n" or ""
    made.key = "tunnel " .. destination
    made.tunnel = ("CONNECT %s HTTP/1.1\r\nHost: %s\r\n%s\r\n"):format(destination, destination, login)
  end
  return made
end

---With no route, gives a verdict where the policy refuses, and otherwise what went wrong.
---@param keeper moonbox.Keeper
---@param host string
---@param port integer
---@param kind moonbox.RouteKind
---@return moonbox.Route?
---@return moonbox.Verdict|string?
function route.find(keeper, host, port, kind)
  local pin = keeper:currentJudge().pins[host]
  local found, isAbsent = { pin }, nil
  if not pin then
    found, isAbsent = addressesOf(host)
  end
  local open, refusal = {}, nil
  for _, address in ipairs(found) do
    local verdict = keeper:currentJudge():address(address, port, pin ~= nil)
    if verdict and not verdict.allowed then
      refusal = verdict
    else
      open[#open + 1] = address
    end
  end
  local destination = pattern.join(host, port)
  local proxy, problem = route.proxyFor(keeper, host, port, kind)
  if open[1] and (proxy == nil or subnet.isLoopback(open[1])) then
    return { addresses = table.concat(open), port = port, key = destination, targets = open }
  elseif proxy and not refusal then -- it might pick any of the addresses
    return throughProxy(proxy, destination, open, kind)
  end
  return nil, refusal or problem or (isAbsent and "there is no such host" or "its name cannot be looked up")
end

return route
