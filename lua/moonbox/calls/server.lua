---Answers the calls that come over one link, each in a task of its own.
local core = require "moonbox.core.task"
local streams = require "moonbox.calls.stream"
local tables = require "moonbox.tables"
local tasks = require "moonbox.tasks"
local transport = require "moonbox.transport"

local server = {}

local MOST_RUNNING = 64

---The module that answers each kind of first message.
local services = { c = "moonbox.calls.command", f = "moonbox.calls.filesystem" }

---@class moonbox.CallServer
---@field definition moonbox.Definition
---@field link moonbox.Transport
---@field heldBytes integer What the running calls have sent.
---@field private offer moonbox.Channel
---@field private answering integer
---@field private running integer Those of them that do not wait for the sandbox.
---@field private changed moonbox.core.Event
local Server = {}
Server.__index = Server

---@param definition moonbox.Definition
---@param link moonbox.Transport
---@param note? string Given by a steward, and shown to callers.
---@return moonbox.CallServer
function server.offer(definition, link, note)
  local names = tables.sortedKeys(definition.fields.commands or {})
  local offer = link:open("offer", { names = names, note = note })
  transport.expect(offer, "item")
  return setmetatable({
    definition = definition,
    link = link,
    offer = offer,
    heldBytes = 0,
    answering = 0,
    running = 0,
    changed = core.event(),
  }, Server)
end

---@private
---@param call { call: integer, uid?: integer, gid?: integer }
function Server:answer(call)
  local stream <close> = streams.open(self, call)
  local kind, request = stream:receive()
  if services[kind] then
    require(services[kind])(stream, request)
  end
end

---@param change integer
function Server:countRunning(change)
  self.running = self.running + change
  self.changed:wake()
end

function Server:waitForRoom()
  while self.running >= MOST_RUNNING do
    self.changed:wait()
  end
end

---Returns when the link is lost or another offer has taken over, and all calls have ended.
function Server:run()
  local offer <close> = self.offer
  while true do
    local ok, call = pcall(transport.expect, offer, "item")
    if not (ok and call.call) then
      break
    end
    self:waitForRoom()
    self.answering, self.running = self.answering + 1, self.running + 1
    tasks.spawn(function()
      pcall(self.answer, self, call) -- a stream that breaks the rules is only closed
      self.answering = self.answering - 1
      self:countRunning(-1)
    end)
  end
  while self.answering > 0 do
    self.changed:wait()
  end
end

return server
