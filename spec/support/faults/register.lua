-- What one thing in a sandbox, such as a file, may hold while callers race and die.
--
-- A write is possible from its start until a later one has been acknowledged. A reader may get any
-- write that was possible at some moment of its reading.
local Register = {}
Register.__index = Register

-- The value of a write that only its first reader learns.
Register.UNKNOWN = {}

local clock = 0

local function tick()
  clock = clock + 1
  return clock
end

function Register.new(value)
  local self = setmetatable({ possible = {}, readings = {} }, Register)
  self:acknowledge(self:beginWrite { value = value })
  return self
end

-- The write has a `value`, or is a `copyOf` a reading.
function Register:beginWrite(write)
  write.begun = tick()
  self.possible[write] = true
  for reading in pairs(self.readings) do
    reading.writes[write] = true
  end
  return write
end

-- It may have happened or not. One that `lingers` may yet, in a process that has outlived its caller.
function Register.abandon(_, write, lingers)
  write.ended, write.lingers = tick(), lingers
end

-- It has certainly not happened.
function Register:withdraw(write)
  self.possible[write] = nil
end

function Register:acknowledge(write, endsProcesses)
  write.ended = tick()
  for earlier in pairs(self.possible) do
    if earlier.ended and earlier.ended < write.begun and (endsProcesses or not earlier.lingers) then
      self.possible[earlier] = nil
    end
  end
end

function Register:beginReading()
  local reading = { begun = tick(), writes = {} }
  for write in pairs(self.possible) do
    reading.writes[write] = true
  end
  self.readings[reading] = true
  return reading
end

function Register:endReading(reading)
  self.readings[reading] = nil
end

local function originsOf(reading, found, visited)
  for write in pairs(reading.writes) do
    if not visited[write] then
      visited[write] = true
      if write.copyOf then
        originsOf(write.copyOf, found, visited)
      else
        found[#found + 1] = write
      end
    end
  end
  return found
end

-- Whether the reading can have given this value. If not, also the values that it can have given.
function Register.admits(reading, value)
  local known, unknown = {}, {}
  for _, write in ipairs(originsOf(reading, {}, {})) do
    if write.value == value then
      return true
    end
    table.insert(write.value == Register.UNKNOWN and unknown or known, write)
  end
  if #unknown == 1 then
    unknown[1].value = value
  end
  for index, write in ipairs(known) do
    known[index] = write.value
  end
  return #unknown > 0, known
end

-- A value that has been seen rules out those that were in doubt before.
function Register:confirm(reading, value)
  local write = self:beginWrite { value = value }
  write.begun = reading.begun
  self:acknowledge(write)
end

return Register
