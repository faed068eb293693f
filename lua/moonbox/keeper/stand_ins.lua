---The made-up address that a sandbox gets for each allowed name. A connection to it tells the
---gateway the name, whatever the protocol, and the sandbox never chooses the real address.
local addresses = require "moonbox.core.address"
local system = require "moonbox.core.system"

local standIns = {}

---@class moonbox.StandIns
---@field names table<string, string> By address.
---@field private count integer
local StandIns = {}
StandIns.__index = StandIns

-- 198.18.0.0/15 is set aside for benchmarks, and so is nobody's.
local PREFIX = assert(addresses.parse "198.18.0.0"):sub(1, 12)
local FIRST, SIZE = 0xc6120000, 1 << 17
local MOST_NAMES = SIZE // 2

---@return moonbox.StandIns
function standIns.new()
  return setmetatable({ names = {}, count = 0 }, StandIns)
end

---It follows from the name, so that one which a program remembers means the same to the next keeper.
---@param name string
---@return string
function StandIns:addressOf(name)
  if self.count >= MOST_NAMES then
    self.names, self.count = {}, 0
  end
  local offset = tonumber(system.sha256(name):sub(1, 8), 16)
  while true do
    local address = PREFIX .. (">I4"):pack(FIRST + offset % SIZE)
    local looksOrdinary = offset % 256 > 1 and offset % 256 < 255 -- and is not the sandbox's own
    if looksOrdinary and (self.names[address] or name) == name then
      self.count = self.count + (self.names[address] and 0 or 1)
      self.names[address] = name
      return address
    end
    offset = offset + 1
  end
end

return standIns
