---Shows on stderr how far a download is: a bar on a terminal, and one line anywhere else.
local messages = require "moonbox.messages"
local now = require("moonbox.core.task").now

local progress = {}

local WIDTH, REDRAW_MS = 30, 100

---@class moonbox.Progress
---@field private total integer
---@field private done integer
---@field private drawnAt? number Nil with no terminal.
local Progress = {}
Progress.__index = Progress

---@param what string
---@param total? integer Bytes, where that is known beforehand.
---@return moonbox.Progress
function progress.start(what, total)
  messages.say(total and ("%s (%.1f MB)"):format(what, total / 1e6) or what)
  local onTerminal = require("moonbox.core.terminal").isTerminal(2)
  return setmetatable(
    { total = math.max(total or 0, 1), done = 0, drawnAt = onTerminal and -math.huge or nil },
    Progress
  )
end

---@param bytes integer
function Progress:expect(bytes)
  self.total = self.total + bytes
end

---@param bytes integer
function Progress:add(bytes)
  self.done = math.min(self.done + bytes, self.total)
  local whole = self.done == self.total
  if self.drawnAt and (whole or now() - self.drawnAt >= REDRAW_MS) then
    self.drawnAt = now()
    local filled = WIDTH * self.done // self.total
    local bar = ("#"):rep(filled) .. ("."):rep(WIDTH - filled)
    io.stderr:write(
      ("\r[%s] %3d%%%s"):format(bar, 100 * self.done // self.total, whole and " unpacking" or "")
    )
  end
end

function Progress:__close()
  if self.drawnAt then
    io.stderr:write "\r\27[K"
  end
end

return progress
