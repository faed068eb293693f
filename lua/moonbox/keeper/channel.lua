---Messages between a keeper and its callers: JSON, each after its length.
local errors = require "moonbox.errors"
local json = require "moonbox.core.json"
local tasks = require "moonbox.tasks"

local channel = {}

---@class moonbox.KeeperChannel
---@field socket moonbox.core.Stream
---@field private writing moonbox.Mutex
local Channel = {}
Channel.__index = Channel

local LARGEST_MESSAGE = 64 << 20

---@param socket moonbox.core.Stream
---@return moonbox.KeeperChannel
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

function Channel:close()
  self.socket:close()
end

Channel.__close = Channel.close

return channel
