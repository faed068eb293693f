---The host's end of one call: messages over a relayed byte stream, as `core/guest/call_client.h`
---has them. Nothing that arrives is trusted.
local chunks = require "moonbox.chunks"
local core = require "moonbox.core.task"
local errors = require "moonbox.errors"
local tasks = require "moonbox.tasks"
local transport = require "moonbox.transport"

local stream = {}

local HEADER, HEADER_SIZE = "<c1I4", 5
local LARGEST_MESSAGE, LARGEST_HELD = 8 << 20, 256 << 20
local STEP, MOST_UNACKNOWLEDGED = 256 << 10, 1 << 20

---@class moonbox.CallStream
---@field server moonbox.CallServer
---@field user? string The ids of the calling process, as the guest has seen them.
---@field hasEnded? boolean Its process is gone.
---@field private channel moonbox.Channel
---@field package take fun(size: integer): string
---@field private heldBytes integer
---@field private unacknowledged integer
---@field private waitsAside integer
---@field private retirement? table
---@field private changed moonbox.core.Event
local Stream = {}
Stream.__index = Stream

---@param server moonbox.CallServer
---@param call { call: integer, uid?: integer, gid?: integer }
---@return moonbox.CallStream
function stream.open(server, call)
  local self = setmetatable({
    server = server,
    user = call.uid and call.gid and call.uid .. ":" .. call.gid,
    channel = server.link:open("answer", { call = call.call }),
    heldBytes = 0,
    unacknowledged = 0,
    waitsAside = 0,
    changed = core.event(),
  }, Stream)
  self.take = chunks.reader(function()
    return self:nextChunk()
  end)
  return self
end

---Counts bytes that are kept until the call ends. False where all calls together keep too many.
---@param size integer
---@return boolean
function Stream:hold(size)
  local server = self.server
  if server.heldBytes + size > LARGEST_HELD then
    return false
  end
  server.heldBytes, self.heldBytes = server.heldBytes + size, self.heldBytes + size
  return true
end

---A call that waits for the sandbox gives up its place among the running, since the sandbox may be
---waiting for a call that has not had its turn.
---@private
---@return table # Closing it takes the place again.
function Stream:stepAside()
  self.waitsAside = self.waitsAside + 1
  self.server:countRunning(self.waitsAside == 1 and -1 or 0)
  return tasks.defer(function()
    self.waitsAside = self.waitsAside - 1
    self.server:countRunning(self.waitsAside == 0 and 1 or 0)
  end)
end

---@param body function One that waits for the sandbox.
---@return any ...
function Stream:aside(body, ...)
  local _ <close> = self:stepAside()
  local results = table.pack(body(...))
  self.server:waitForRoom()
  return table.unpack(results, 1, results.n)
end

---Only output is left, which a slow reader may hold up. It takes the place of the input.
---@param size integer
function Stream:retire(size)
  self.retirement = self:hold(math.max(0, size - self.heldBytes)) and self:stepAside() or nil
end

---The next bytes that the process has sent, or nil at their end.
---@package
---@return string?
function Stream:nextChunk()
  local kind, value = transport.receive(self.channel)
  while kind == "item" do
    self.unacknowledged = self.unacknowledged - (value.size or 0)
    self.changed:wake()
    kind, value = transport.receive(self.channel)
  end
  return kind == "data" and value or nil
end

---The next message. Nil at the end, and for one that is too large.
---@return string? kind
---@return string payload
function Stream:receive()
  local header = self.take(HEADER_SIZE)
  if #header == HEADER_SIZE then
    local kind, size = HEADER:unpack(header)
    local payload = size <= LARGEST_MESSAGE and self.take(size)
    if payload and #payload == size then
      return kind, payload
    end
  end
  return nil, ""
end

---Sends the bytes in as many messages as they need, and at least one. Works only within `attend`.
---@param kind string
---@param bytes string
function Stream:send(kind, bytes)
  for start = 1, math.max(#bytes, 1), STEP do
    while self.unacknowledged >= MOST_UNACKNOWLEDGED do
      self.changed:wait()
    end
    local part = bytes:sub(start, start + STEP - 1)
    self.unacknowledged = self.unacknowledged + HEADER_SIZE + #part
    self.channel:write(HEADER:pack(kind, #part) .. part)
  end
end

---Runs `body` beside the reading of further messages, until the process closes its end. That
---cancels a body that has not ended.
---@param body fun()
---@param onMessage fun(kind: string, payload: string)
function Stream:attend(body, onMessage)
  local _ <close> = tasks.spawn(function()
    local ok, failure = pcall(body)
    if not ok and not errors.is(failure, "cancelled") then
      self.channel:close()
    end
  end)
  local _ <close> = tasks.defer(function()
    self.hasEnded = true
  end)
  for kind, payload in self.receive, self do
    onMessage(kind, payload)
  end
end

function Stream:__close()
  local _ <close> = self.retirement
  self.server.heldBytes = self.server.heldBytes - self.heldBytes
  self.channel:close()
end

---What the sandbox is told of a failure in the definition's code. It names no folder of the host.
---@param failure any
---@return string
function stream.describe(failure)
  local ok, text = pcall(errors.messageOf, failure)
  return ((ok and text or "an error with no message"):gsub("^[^\n:]*/([^/\n:]+%.lua:%d+:)", "%1"))
end

return stream
