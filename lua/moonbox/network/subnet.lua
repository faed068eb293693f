---Ranges of addresses, and those that stay closed unless a policy names them.
local addresses = require "moonbox.core.address"
local tables = require "moonbox.tables"

local subnet = {}

---@class moonbox.Subnet
---@field bytes string 16 of them; IPv4 is in its mapped form.
---@field bits integer Of 128.
---@field text string

local IPV4_PREFIX = ("\0"):rep(10) .. "\255\255"
local IPV4_BITS = #IPV4_PREFIX * 8
local OWN_LIFETIME_MS = 1000

---@param address string
---@return boolean
local function isIpv4(address)
  return address:sub(1, #IPV4_PREFIX) == IPV4_PREFIX
end

---@param range moonbox.Subnet
---@return integer? # The length of its prefix as IPv4 counts it. Nil for a range that is written as IPv6.
function subnet.ipv4Bits(range)
  return not range.text:find ":" and range.bits - IPV4_BITS or nil
end

---@param text string "10.0.0.0/8", "fd00::/8", or one address.
---@return moonbox.Subnet?
function subnet.parse(text)
  local written, digits = text:match "^(.*)/(%d%d?%d?)$"
  local bytes = addresses.parse(written or text)
  local bits = digits and tonumber(digits) + (written:find ":" and 0 or IPV4_BITS) or 128
  return bytes and bits <= 128 and { bytes = bytes, bits = bits, text = text } or nil
end

---An IPv6 range never holds an IPv4 address.
---@param range moonbox.Subnet
---@param address string
---@return boolean
function subnet.contains(range, address)
  local whole, rest = range.bits // 8, range.bits % 8
  return address:sub(1, whole) == range.bytes:sub(1, whole)
    and (rest == 0 or (address:byte(whole + 1) ~ range.bytes:byte(whole + 1)) >> (8 - rest) == 0)
    and (range.bits >= IPV4_BITS or not isIpv4(address))
end

---@param texts? string[]
---@return moonbox.Subnet[]
function subnet.parseAll(texts)
  local ranges = {}
  for index, text in ipairs(texts or {}) do
    ranges[index] = assert(subnet.parse(text))
  end
  return ranges
end

---@param ranges moonbox.Subnet[]
---@param address string
---@return moonbox.Subnet?
function subnet.find(ranges, address)
  for _, range in ipairs(ranges) do
    if subnet.contains(range, address) then
      return range
    end
  end
end

---The range that shares the first `bits` bits of an address, as it is usually written.
---@param address string
---@param bits integer
---@return moonbox.Subnet
function subnet.around(address, bits)
  local whole = bits // 8
  local partial = string.char((address:byte(whole + 1) or 0) & 0xFF00 >> bits % 8)
  local bytes = (address:sub(1, whole) .. partial .. ("\0"):rep(16)):sub(1, 16)
  local text = ("%s/%d"):format(addresses.format(bytes), isIpv4(bytes) and bits - IPV4_BITS or bits)
  return { bytes = bytes, bits = bits, text = text }
end

---Whether one of the ranges has all of `inner`.
---@param ranges moonbox.Subnet[]
---@param inner moonbox.Subnet
---@return boolean
function subnet.cover(ranges, inner)
  for _, range in ipairs(ranges) do
    if range.bits <= inner.bits and subnet.contains(range, inner.bytes) then
      return true
    end
  end
  return false
end

---@param range moonbox.Subnet
---@return moonbox.Subnet[]
local function halvesOf(range)
  local lower, place = subnet.around(range.bytes, range.bits).bytes, range.bits // 8 + 1
  local upper = lower:sub(1, place - 1) .. string.char(lower:byte(place) | 0x80 >> range.bits % 8)
  return { subnet.around(lower, range.bits + 1), subnet.around(upper, range.bits + 1) }
end

---The ranges that make up `ranges` less `holes`.
---@param ranges moonbox.Subnet[]
---@param holes moonbox.Subnet[]
---@return moonbox.Subnet[]
function subnet.without(ranges, holes)
  local left = {}
  for _, range in ipairs(ranges) do
    if not subnet.cover(holes, range) then
      local inside = {}
      for _, hole in ipairs(holes) do
        inside[#inside + 1] = hole.bits > range.bits and subnet.contains(range, hole.bytes) and hole or nil
      end
      tables.append(left, inside[1] and subnet.without(halvesOf(range), inside) or { range })
    end
  end
  return left
end

-- Connecting to the unspecified address reaches the loopback too.
local loopback = subnet.parseAll { "127.0.0.0/8", "0.0.0.0/8", "::/127" }

local closed = subnet.parseAll {
  "127.0.0.0/8",
  "0.0.0.0/8",
  "10.0.0.0/8",
  "100.64.0.0/10",
  "168.63.129.16", -- Azure's agent for its machines
  "169.254.0.0/16",
  "172.16.0.0/12",
  "192.0.0.0/24",
  "192.168.0.0/16",
  "198.18.0.0/15",
  "224.0.0.0/3",
  "::/64",
  "64:ff9b:1::/48",
  "2001::/32",
  "fc00::/6",
}

---Gateways of these ranges pass a packet on to the IPv4 address that starts at this byte.
local carriers = {
  [assert(subnet.parse "64:ff9b::/96")] = 13,
  [assert(subnet.parse "2002::/16")] = 3,
}

---The IPv4 address that an IPv6 address stands for, if any.
---@param address string
---@return string?
function subnet.carried(address)
  for range, start in pairs(carriers) do
    if subnet.contains(range, address) then
      return IPV4_PREFIX .. address:sub(start, start + 3)
    end
  end
end

---@param address string
---@return boolean
function subnet.isLoopback(address)
  return subnet.find(loopback, address) ~= nil
end

local own, ownExpires = {}, 0

---@return table<string, true>
local function ownAddresses()
  local now = require("moonbox.core.task").now()
  if now > ownExpires then
    own, ownExpires = addresses.own(), now + OWN_LIFETIME_MS
  end
  return own
end

---Whether it is the host's own, private, link-local or otherwise not on the internet.
---@param address string
---@return boolean
function subnet.isClosed(address)
  address = subnet.carried(address) or address
  return subnet.find(closed, address) ~= nil or ownAddresses()[address] == true
end

---@param range moonbox.Subnet
---@return boolean
function subnet.overlapsClosed(range)
  for _, other in ipairs(closed) do
    if subnet.contains(range, other.bytes) then
      return true
    end
  end
  for carrier in pairs(carriers) do
    if subnet.contains(range, carrier.bytes) or subnet.contains(carrier, range.bytes) then
      return true
    end
  end
  for address in pairs(ownAddresses()) do
    if subnet.contains(range, address) then
      return true
    end
  end
  return subnet.isClosed(range.bytes)
end

return subnet
