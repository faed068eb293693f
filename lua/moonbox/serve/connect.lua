---The Connect protocol with its JSON codec, which envd's services speak.
local chunks = require "moonbox.chunks"
local core = require "moonbox.core.task"
local refusals = require "moonbox.serve.refusals"
local tasks = require "moonbox.tasks"
local wire = require "moonbox.serve.wire"

local connect = {}

local MESSAGE, END_OF_STREAM, HEADER_SIZE = 0, 2, 5
local KEEPALIVE_SECONDS = 90
local LAST_WORDS_MS = 250
local streamHeaders = { ["Content-Type"] = "application/connect+json" }

---@param request moonbox.serve.Request
local function checkCodec(request)
  local headers = request.headers
  local encoding = headers["content-encoding"] or headers["connect-content-encoding"] or "identity"
  if (headers["content-type"] or ""):find "proto" or encoding ~= "identity" then
    refusals.raise(415, "only the JSON codec is supported, with no compression")
  end
end

---@param rule moonbox.Rule
---@param call fun(request: moonbox.serve.Request, message: table): table?
---@return moonbox.serve.Handler
function connect.unary(rule, call)
  return function(request)
    checkCodec(request)
    wire.reply(request, 200, call(request, wire.read(request, rule, wire.MOST_MESSAGE_BYTES)) or {})
  end
end

---The messages that a client streams.
---@param request moonbox.serve.Request
---@param rule moonbox.Rule
---@return fun(): table?
local function messagesOf(request, rule)
  checkCodec(request)
  local take = chunks.reader(function()
    return request.exchange:read()
  end)
  return function()
    local header = take(HEADER_SIZE)
    if header == "" then
      return nil
    elseif #header == HEADER_SIZE and header:byte() == MESSAGE then
      local size = string.unpack(">I4", header, 2)
      wire.checkSize(size, wire.MOST_MESSAGE_BYTES)
      local text = take(size)
      if #text == size then
        return wire.decode(text, rule)
      end
    end
    error(refusals.new(400, "each message needs a zero byte and its length in four bytes before it"))
  end
end

---@param request moonbox.serve.Request
---@param text string A message, as JSON.
---@param bytes? string Goes in base64 between `text` and `tail`.
---@param tail? string
function connect.send(request, text, bytes, tail)
  local exchange = request.exchange
  if not exchange:status() then
    exchange:begin(200, streamHeaders)
  end
  exchange:writeEnvelope(MESSAGE, text, bytes, tail)
  exchange:drain()
end

---Ends a streamed response. It has status 200 even when it fails.
---@param request moonbox.serve.Request
---@param failure? any
function connect.conclude(request, failure)
  local exchange = request.exchange
  if not exchange:status() then
    exchange:begin(200, streamHeaders)
  end
  exchange:writeEnvelope(
    END_OF_STREAM,
    failure and wire.encode { error = select(2, refusals.asConnect(failure)) } or "{}"
  )
  exchange:finish()
end

---@param request moonbox.serve.Request
---@param header string
---@return integer?
function connect.positiveHeader(request, header)
  local number = math.tointeger(tonumber(request.headers[header]))
  return number and number > 0 and number or nil
end

---@param ms integer
---@return moonbox.serve.Refusal
function connect.deadlineExceeded(ms)
  return refusals.new(504, ("the deadline of %d ms has passed"):format(ms))
end

---A call with one request and a stream of answers. It is cancelled when its client goes.
---@param rule moonbox.Rule
---@param keepalive string The message that shows an idle stream to be alive.
---@param call fun(request: moonbox.serve.Request, message: table)
---@param ownDeadline? boolean `call` keeps Connect-Timeout-Ms itself.
---@return moonbox.serve.Handler
function connect.serverStream(rule, keepalive, call, ownDeadline)
  return function(request)
    local nextMessage = messagesOf(request, rule)
    local message = nextMessage()
    if not message or nextMessage() then
      refusals.raise(400, "this call takes one message")
    end
    request.endless = true
    local _ <close> = tasks.spawn(function()
      request.exchange:awaitHangUp()
      request.task:cancel()
    end)
    local _ <close> = tasks.spawn(function()
      local seconds = connect.positiveHeader(request, "keepalive-ping-interval") or KEEPALIVE_SECONDS
      while true do
        core.sleep(seconds * 1000.0)
        if request.exchange:status() then
          connect.send(request, keepalive)
        end
      end
    end)
    local limit = not ownDeadline and connect.positiveHeader(request, "connect-timeout-ms")
    local _ <close> = limit
      and tasks.spawn(function()
        core.sleep(limit)
        request.task:cancel(connect.deadlineExceeded(limit))
      end)
    call(request, message --[[@as table]])
    connect.conclude(request)
  end
end

---A call with a stream of requests and one empty answer.
---@param rule moonbox.Rule
---@param call fun(request: moonbox.serve.Request, messages: fun(): table?)
---@return moonbox.serve.Handler
function connect.clientStream(rule, call)
  return function(request)
    request.endless = true
    -- No answer can go out before the body has ended. A client that sends on after a failure is
    -- cut off, or it would not learn that its messages go nowhere.
    local _ <close> = tasks.defer(function(failure)
      local ended = not failure
        or pcall(tasks.within, LAST_WORDS_MS, "for the end of the body", function()
          repeat
          until not request.exchange:read()
        end)
      if not ended then
        request.exchange:close()
      end
    end)
    call(request, messagesOf(request, rule))
    connect.send(request, "{}")
    connect.conclude(request)
  end
end

return connect
