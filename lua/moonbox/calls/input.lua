---Bytes that a call sends after its first message: a command's input, or a file's contents.
local core = require "moonbox.core.task"
local errors = require "moonbox.errors"
local text = require "moonbox.core.text"

---@class moonbox.CallInput
---@field private stream moonbox.CallStream
---@field private chunks string[]
---@field private size integer
---@field private outcome? { text?: string, problem?: string }
---@field private arrived moonbox.core.Event
local Input = {}
Input.__index = Input

Input.LARGEST = 64 << 20

local CHUNK_OVERHEAD = 64

---@param stream moonbox.CallStream
---@return moonbox.CallInput
function Input.new(stream)
  return setmetatable({ stream = stream, chunks = {}, size = 0, arrived = core.event() }, Input)
end

---@param chunk string Empty at the end.
function Input:add(chunk)
  if self.outcome then
    return
  end
  self.size = self.size + #chunk
  if chunk == "" then
    self.outcome = { text = text.join(self.chunks) }
  elseif self.size > Input.LARGEST then
    self.outcome = { problem = ("the input is over the limit of %d MiB"):format(Input.LARGEST >> 20) }
  elseif not self.stream:hold(#chunk + CHUNK_OVERHEAD) then
    self.outcome = { problem = "the running host calls hold too much input" }
  else
    self.chunks[#self.chunks + 1] = chunk
    return
  end
  self.chunks = {}
  self.arrived:wake()
end

---Waits for the end, and returns it all.
---@return string
function Input:read()
  while not self.outcome do
    self.arrived:wait()
  end
  return self.outcome.text or error(errors.new("io_failed", self.outcome.problem))
end

return Input
