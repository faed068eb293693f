---Sandboxes of one definition that are kept ready, so that a create need not wait for one.
local Lease = require "moonbox.serve.lease"
local accounts = require "moonbox.serve.accounts"
local core = require "moonbox.core.task"
local messages = require "moonbox.messages"
local tasks = require "moonbox.tasks"

---@class moonbox.serve.Spares
---@field ready moonbox.Sandbox[]
---@field private wanted integer
---@field private make fun(): moonbox.Sandbox
---@field private takenAt number
---@field private taken moonbox.core.Event
---@field private filler moonbox.Task
local Spares = {}
Spares.__index = Spares

-- Making a sandbox holds the loop for a moment, which the first command of the last should not feel.
local REFILL_DELAY_MS = 10

---@private
function Spares:addOne()
  local sandbox = self.make()
  table.insert(self.ready, sandbox)
  Lease.openDraft(sandbox._folder):close()
  accounts.home(sandbox)
end

---@package
function Spares:fill()
  while true do
    local delay = self.takenAt + REFILL_DELAY_MS - core.now()
    if delay > 0 then
      core.sleep(delay)
    elseif #self.ready >= self.wanted then
      self.taken:wait()
    else
      local ok, failure = pcall(self.addOne, self)
      if not ok and self.wanted > 0 then
        messages.report(failure)
        self.taken:wait() -- no sooner than a client asks again
      end
    end
    if self.wanted == 0 then
      return
    end
  end
end

---@param wanted integer
---@param make fun(): moonbox.Sandbox
---@return moonbox.serve.Spares
function Spares.new(wanted, make)
  local self =
    setmetatable({ wanted = wanted, make = make, ready = {}, taken = core.event(), takenAt = 0 }, Spares)
  self.filler = tasks.spawn(function()
    self:fill()
  end)
  return self
end

---@param sandbox moonbox.Sandbox
local function discard(sandbox)
  local ok, failure = pcall(sandbox.destroy, sandbox)
  if not ok then
    messages.report(failure)
  end
end

---A sandbox that no client has had: one that is ready, or else a new one.
---@return moonbox.Sandbox
function Spares:take()
  self.takenAt = core.now()
  self.taken:wake()
  while self.ready[1] do
    local sandbox = table.remove(self.ready, 1)
    -- Somebody may have stopped or removed it meanwhile.
    if pcall(sandbox._transport, sandbox) then
      return sandbox
    end
    discard(sandbox)
  end
  return self.make()
end

---Destroys those that are ready.
function Spares:close()
  self.wanted = 0
  self.filler:cancel()
  pcall(self.filler.join, self.filler)
  for _, sandbox in ipairs(self.ready) do
    discard(sandbox)
  end
  self.ready = {}
end

return Spares
