---The serving side of JSON-RPC, one message a line. Each request is a task of its own.
local core = require "moonbox.core.task"
local errors = require "moonbox.errors"
local join = require("moonbox.core.text").join
local json = require "moonbox.core.json"
local tasks = require "moonbox.tasks"

---A method returns its result as JSON text, or nil, a code and a message.
---@alias moonbox.RpcMethod fun(params: table): string?, integer?, string?

---@class moonbox.Rpc
---@field private output moonbox.core.Stream
---@field private methods table<string, moonbox.RpcMethod>
---@field private writing moonbox.Mutex
---@field private running table<string|number, moonbox.Task>
---@field private withdrawn table<moonbox.Task, true> Requests that must not be answered.
---@field private busy integer
---@field private settled moonbox.core.Event
local Rpc = {}
Rpc.__index = Rpc

Rpc.INVALID_PARAMS = -32602

local PARSE_ERROR, INVALID_REQUEST, NO_SUCH_METHOD, INTERNAL_ERROR = -32700, -32600, -32601, -32603
local LARGEST_MESSAGE = 64 << 20
local MOST_AT_ONCE = 1024
local TOLERANT = { replaceInvalid = true }

---@param output moonbox.core.Stream
---@param methods table<string, moonbox.RpcMethod> Notifications too; what those return is dropped.
---@return moonbox.Rpc
function Rpc.new(output, methods)
  return setmetatable({
    output = output,
    methods = methods,
    writing = tasks.mutex(),
    running = {},
    withdrawn = setmetatable({}, { __mode = "k" }),
    busy = 0,
    settled = core.event(),
  }, Rpc)
end

---@private
---@param message string
function Rpc:send(message)
  local _ <close> = self.writing:hold()
  -- Half a message would spoil the next one too.
  tasks.shielded(self.output.write, self.output, message .. "\n")
end

---@param method string
---@param params table
function Rpc:notify(method, params)
  self:send(json.encode({ jsonrpc = "2.0", method = method, params = params }, TOLERANT))
end

---@param id? string|number
---@param code? integer
---@param message? string
---@return string
local function refusal(id, code, message)
  return json.encode(
    { jsonrpc = "2.0", id = id or json.null, error = { code = code, message = message } },
    TOLERANT
  )
end

---Ends a request without an answer.
---@param id any
function Rpc:withdraw(id)
  local task = self.running[id]
  if task then
    self.withdrawn[task] = true
    task:cancel()
  end
end

---@private
---@param request table
---@param reply fun(answer: string?)
function Rpc:start(request, reply)
  local id, task = request.id, nil
  self.busy = self.busy + 1
  task = tasks.spawn(function()
    local _ <close> = tasks.defer(function()
      self.busy = self.busy - 1
      self.settled:wake()
    end)
    local ok, result, code, message = true, nil, nil, nil
    if not self.withdrawn[task] then
      ok, result, code, message = tasks.try(self.methods[request.method], request.params or {})
    end
    self.running[id] = nil
    if self.withdrawn[task] then
      reply(nil)
    elseif ok and result then
      reply('{"jsonrpc":"2.0","id":' .. json.encode(id) .. ',"result":' .. result .. "}")
    else
      reply(refusal(id, code or INTERNAL_ERROR, message or tostring(result)))
    end
  end)
  self.running[id] = task
end

---@private
---@param message any
---@param reply fun(answer: string?) Called once, with nil where there is nothing to say.
function Rpc:accept(message, reply)
  local id = type(message) == "table" and message.id or nil
  id = (type(id) == "string" or type(id) == "number") and id or nil
  if type(message) ~= "table" or message.jsonrpc ~= "2.0" or message.id ~= id then
    return reply(refusal(id, INVALID_REQUEST, "this is no JSON-RPC 2.0 message"))
  elseif type(message.method) ~= "string" then
    local isResponse = message.result ~= nil or message.error ~= nil
    return reply(not isResponse and refusal(id, INVALID_REQUEST, "the request has no method") or nil)
  end
  local method = self.methods[message.method]
  local wellFormed = message.params == nil or type(message.params) == "table"
  local isNotification = message.method:find "^notifications/" ~= nil
  if not id then
    if method and wellFormed and isNotification then
      method(message.params or {})
    end
    reply(nil)
  elseif not method or isNotification then
    reply(refusal(id, NO_SUCH_METHOD, "there is no method " .. message.method))
  elseif not wellFormed then
    reply(refusal(id, Rpc.INVALID_PARAMS, "params must be an object"))
  elseif self.running[id] then
    reply(refusal(id, INVALID_REQUEST, "a request with this id is still running"))
  else
    while self.busy >= MOST_AT_ONCE do
      self.settled:wait()
    end
    self:start(message, reply)
  end
end

---@private
---@param batch any[]
function Rpc:acceptBatch(batch)
  local answers, left = {}, #batch
  for _, message in ipairs(batch) do
    self:accept(message, function(answer)
      answers[#answers + 1], left = answer, left - 1
      if left == 0 and answers[1] then
        self:send("[" .. table.concat(answers, ",") .. "]")
      end
    end)
  end
end

---@private
---@param line string
function Rpc:acceptLine(line)
  local ok, message = pcall(json.decode, line)
  if not ok then
    return line:find "%S" and self:send(refusal(nil, PARSE_ERROR, errors.messageOf(message)))
  elseif type(message) == "table" and message[1] ~= nil then
    return self:acceptBatch(message)
  end
  self:accept(message, function(answer)
    if answer then
      self:send(answer)
    end
  end)
end

---Takes messages until the input ends. Requests may still be running then.
---@param input moonbox.core.Stream
function Rpc:serve(input)
  local parts, size = {}, 0
  local function endLine()
    if size > LARGEST_MESSAGE then
      self:send(refusal(nil, INVALID_REQUEST, "the message is over the limit of 64 MiB"))
    else
      self:acceptLine(join(parts))
    end
    parts, size = {}, 0
  end
  for chunk in input:chunks() do
    local from = 1
    while from <= #chunk do
      local feed = chunk:find("\n", from, true)
      local part = chunk:sub(from, (feed or 0) - 1)
      size, from = size + #part, from + #part + 1
      parts[#parts + 1] = size <= LARGEST_MESSAGE and part or nil
      if feed then
        endLine()
      end
    end
  end
  endLine()
end

---Waits for the requests that are running, but no longer than `patienceMs`.
---@param patienceMs number
function Rpc:settle(patienceMs)
  local deadline = core.now() + patienceMs
  while self.busy > 0 and core.now() < deadline do
    self.settled:wait(math.max(deadline - core.now(), 0))
  end
end

function Rpc:cancelAll()
  for _, task in pairs(self.running) do
    task:cancel(errors.new("cancelled", "the call was cancelled because the server is ending"))
  end
end

return Rpc
