---The output of a background process, for a handle that has stopped holding the process back. It is
---in this caller's memory, and loses its oldest bytes past a limit.

---@class moonbox.emulation.Journal
---@field private entries { bytes: string, stream: integer, offset: integer }[]
---@field private first integer
---@field private last integer
---@field private room integer
---@field private ends integer[] By stream.
local Journal = {}
Journal.__index = Journal

---@param limit integer
---@return moonbox.emulation.Journal
function Journal.new(limit)
  return setmetatable({ entries = {}, first = 1, last = 0, room = limit, ends = { 0, 0 } }, Journal)
end

---@param bytes string
---@param stream integer
function Journal:add(bytes, stream)
  self.last, self.room = self.last + 1, self.room - #bytes
  self.entries[self.last] = { bytes = bytes, stream = stream, offset = self.ends[stream] }
  self.ends[stream] = self.ends[stream] + #bytes
  while self.room < 0 and self.first < self.last do
    self.room = self.room + #self.entries[self.first].bytes
    self.entries[self.first], self.first = nil, self.first + 1
  end
end

---@param channel moonbox.emulation.Channel
---@param offsets integer[] By stream.
---@return fun() # Sends what the channel has not had yet.
function Journal:reader(channel, offsets)
  local index = 1
  ---@param stream integer
  ---@param offset integer
  local function skipTo(stream, offset)
    if offset > offsets[stream] then
      channel:send("gap", { stream = stream, size = offset - offsets[stream] })
      offsets[stream] = offset
    end
  end
  return function()
    while index <= self.last do
      index = math.max(index, self.first)
      local entry = self.entries[index]
      local stream = entry.stream
      skipTo(stream, entry.offset)
      local bytes = entry.bytes:sub(offsets[stream] - entry.offset + 1)
      if bytes ~= "" then
        channel:send("data", bytes, stream)
      end
      index, offsets[stream] = index + 1, offsets[stream] + #bytes
    end
    for stream, offset in ipairs { table.unpack(self.ends) } do
      skipTo(stream, offset)
    end
  end
end

return Journal
