---Messages between a companion and its callers: JSON, each after its length.
local errors = require "moonbox.errors"
local json = require "moonbox.core.json"
local tasks = require "moonbox.tasks"

local channel = {}

---@class moonbox.CompanionChannel
---@field socket moonbox.core.Stream
---@field private writing moonbox.Mutex
local Channel = {}
Channel.__index = Channel

local LARGEST_MESSAGE = 64 << 20

---@param socket moonbox.core.Stream
---@return moonbox.CompanionChannel
function channel.new(socket)
  return setmetatable({ socket = socket, writing = tasks.mutex() }, Channel)
end

---False where the other end is gone.
---@param message table
---@return boolean
function Channel:send(message)
  local bytes = (">s4"):pack(json.encode(message, { replaceInvalid = true }))
  local _ <close> = self.writing:hold()
  return (tasks.shielded(pcall, self.socket.write, self.socket, bytes))
end

---@private
---@param size integer
---@return string?
function Channel:read(size)
  local chunks = {}
  while size > 0 do
    local ok, chunk = pcall(self.socket.read, self.socket, size)
    if not ok and not errors.is(chunk, "io_failed") then
      error(chunk, 0)
    elseif not (ok and chunk) then
      return nil
    end
    chunks[#chunks + 1], size = chunk, size - #chunk
  end
  return table.concat(chunks)
end

---Nil where the other end is gone.
---@return table?
function Channel:receive()
  local head = self:read(4)
  local size = head and (">I4"):unpack(head)
  local text = size and size <= LARGEST_MESSAGE and self:read(size)
  return text and json.decode(text) or nil
end

---The reply that stands for whatever was raised.
---@param raised any
---@return table
function channel.refusal(raised)
  local failure = errors.is(raised) and raised or errors.new("unavailable", tostring(raised))
  return { failure = { code = failure.code, message = failure.message, hint = failure.hint } }
end

---Sends a message and waits for the reply.
---@param message table
---@return table? reply Nil after a refusal, and where the other end is gone.
---@return moonbox.Error? refusal
function Channel:ask(message)
  local reply = self:send(message) and self:receive() or nil
  if reply and reply.failure then
    return nil, errors.new(reply.failure.code, reply.failure.message, reply.failure.hint)
  end
  return reply
end

function Channel:close()
  self.socket:close()
end

Channel.__close = Channel.close

return channel
