---Hosts as policies, requests and URLs write them.
local addresses = require "moonbox.core.address"
local tables = require "moonbox.tables"

local pattern = {}

---@class moonbox.HostPattern
---@field host string Normalised: a name, an address, or labels of which some are "*".
---@field port? integer
---@field wildcard boolean
---@field literals integer How many of its labels are not "*".
---@field package labels? string[]

---The one spelling of a name or an address. Nil for anything else.
---@param text string
---@return string? host
---@return string? address Its bytes, where it is an address.
function pattern.normalize(text)
  local name = addresses.name(text)
  local address = not name and addresses.parse(text) or nil
  return name or address and addresses.format(address), address
end

---Splits "host", "host:port", "[v6]:port" or a bare IPv6 address. Nil for a bad port.
---@param text string
---@return string? host As written.
---@return integer? port
function pattern.split(text)
  local host, digits = text:match "^%[([%x:.]+)%]:(%d+)$"
  if not host then
    host, digits = text:match "^([^:]*):(%d+)$"
  end
  if not host then
    return text:match "^%[([%x:.]+)%]$" or text
  end
  local port = #digits <= 5 and math.tointeger(tonumber(digits)) or 0
  if port < 1 or port > 65535 then
    return nil
  end
  return host, port
end

---@param host string
---@param port? integer
---@return string
function pattern.join(host, port)
  return (host:find(":", 1, true) and "[" .. host .. "]" or host) .. (port and ":" .. port or "")
end

---@param text string
---@return string
local function problemWith(text)
  if text:find "://" then
    return "write the host alone, with no scheme or path"
  elseif text:find "^[%x.:]+/%d+$" then
    return "ranges of addresses go in subnets"
  elseif text:find "[\128-\255]" then
    return "write an international name in its xn-- form"
  elseif text:find "[^.]%*" or text:find "%*[^.:]" then
    return "a * stands for whole labels, as in *.example.com"
  end
  return "write a name such as example.com, *.example.com or example.com:443"
end

---@param host string
---@return string[]
local function labelsOf(host)
  return tables.collect((host .. "."):gmatch "([^.]*)%.")
end

---@param text string
---@return moonbox.HostPattern?
---@return string? problem
function pattern.parse(text)
  local written, port = pattern.split(text)
  if not written then
    return nil, "a port is a number from 1 to 65535"
  end
  local wildcard = written:find("*", 1, true) ~= nil
  local host = pattern.normalize((written:gsub("%f[^.\0]%*%f[.\0]", "x")))
  if not host then
    return nil, problemWith(text)
  end
  local labels = labelsOf(host)
  local literals = #labels
  for index, label in ipairs(labelsOf(written)) do
    if label == "*" then
      labels[index], literals = label, literals - 1
    end
  end
  host = wildcard and table.concat(labels, ".") or host
  return { host = host, port = port, wildcard = wildcard, literals = literals, labels = labels }
end

---A first "*" stands for one label or more, and any other for exactly one.
---@param wanted string[]
---@param host string
---@return boolean
local function labelsMatch(wanted, host)
  local labels = labelsOf(host)
  local surplus = #labels - #wanted
  if surplus < 0 or (surplus > 0 and wanted[1] ~= "*") then
    return false
  end
  for index = #wanted, 1, -1 do
    if wanted[index] ~= "*" and wanted[index] ~= labels[index + surplus] then
      return false
    end
  end
  return not addresses.parse(host)
end

---@param parsed moonbox.HostPattern
---@param host string Normalised.
---@param port? integer Nil for any.
---@return boolean
function pattern.covers(parsed, host, port)
  if port and parsed.port and port ~= parsed.port then
    return false
  end
  return parsed.host == host
    or parsed.host == "*"
    or (
      parsed.wildcard and labelsMatch(parsed.labels --[[@as string[] ]], host)
    )
end

---Of two patterns that cover one host, whether `a` is the one whose rules apply.
---@param a moonbox.HostPattern
---@param b moonbox.HostPattern
---@return boolean
function pattern.isMoreSpecific(a, b)
  if a.literals ~= b.literals then
    return a.literals > b.literals
  elseif #a.labels ~= #b.labels then
    return #a.labels > #b.labels
  elseif a.host ~= b.host then
    return a.host > b.host -- "*" sorts before letters, so a literal further left wins
  end
  return a.port ~= nil and b.port == nil
end

return pattern
