---Collects output in bounded memory: past its limit it keeps both ends.
local tables = require "moonbox.tables"
local text = require "moonbox.core.text"

---@class moonbox.Capture
---@field private half integer
---@field private head string[]
---@field private headSize integer
---@field private tail string[]
---@field private first integer
---@field private last integer
---@field private tailSize integer
---@field private total integer
local Capture = {}
Capture.__index = Capture

Capture.DEFAULT_LIMIT = 32 << 20

---@param limit integer
---@return moonbox.Capture
function Capture.new(limit)
  return setmetatable(
    { half = (limit + 1) // 2, head = {}, headSize = 0, first = 1, last = 0, tailSize = 0, total = 0 },
    Capture
  )
end

---@param chunk string
function Capture:add(chunk)
  self.total = self.total + #chunk
  local room = self.half - self.headSize
  if room > 0 then
    local kept = #chunk <= room and chunk or chunk:sub(1, room)
    self.head[#self.head + 1], self.headSize = kept, self.headSize + #kept
    if #chunk <= room then
      return
    end
    chunk = chunk:sub(room + 1)
  end
  local tail = self.tail or {}
  self.tail, self.last, self.tailSize = tail, self.last + 1, self.tailSize + #chunk
  tail[self.last] = chunk
  while self.tailSize - #tail[self.first] >= self.half do
    self.tailSize = self.tailSize - #tail[self.first]
    tail[self.first], self.first = nil, self.first + 1
  end
end

---@param bytes integer
---@return string
function Capture.gapMark(bytes)
  return ("\n[... %d bytes dropped ...]\n"):format(bytes)
end

---@return string text Where bytes were dropped, a mark with their count stands in their place.
---@return integer dropped
function Capture:result()
  local rest = table.move(self.tail or {}, self.first, self.last, 1, {})
  if self.total <= 2 * self.half then
    return text.join(tables.joined(self.head, rest)), 0
  end
  local head, tail = text.join(self.head), text.join(rest):sub(-self.half)
  -- Neither end stops in the middle of a character.
  local partial = head:sub(-3):match "[\xC2-\xF4][\x80-\xBF]*$"
  head = partial and not utf8.len(partial) and head:sub(1, -#partial - 1) or head
  tail = tail:sub(#tail:match "^[\x80-\xBF]?[\x80-\xBF]?[\x80-\xBF]?" + 1)
  local dropped = self.total - #head - #tail
  return head .. Capture.gapMark(dropped) .. tail, dropped
end

---Adds the output to the status of a command.
---@param status table
---@param stdout moonbox.Capture
---@param stderr moonbox.Capture
---@return moonbox.RunResult
function Capture.complete(status, stdout, stderr)
  local droppedOut, droppedErr
  status.stdout, droppedOut = stdout:result()
  status.stderr, droppedErr = stderr:result()
  status.truncated = droppedOut + droppedErr > 0
  status.droppedBytes = status.truncated and { stdout = droppedOut, stderr = droppedErr } or nil
  return status
end

return Capture
