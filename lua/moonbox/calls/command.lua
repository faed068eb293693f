---Runs one of a definition's `commands` for a process of the sandbox.
local Input = require "moonbox.calls.input"
local core = require "moonbox.core.task"
local errors = require "moonbox.errors"
local schema = require "moonbox.schema"
local streams = require "moonbox.calls.stream"
local tasks = require "moonbox.tasks"

---@class moonbox.CommandContext
---@field name string
---@field args string[] Without the name.
---@field stdin string Read to its end on first use.
---@field cwd string
---@field env table<string, string>
---@field fs moonbox.CommandFiles
---@field signal { aborted: boolean } True once the command has been killed.

---@class moonbox.CommandResult
---@field stdout? string
---@field stderr? string
---@field exitCode? integer

local MOST_WORDS = 200000
local TURN_MS = 2

local resultRules = { stdout = "string", stderr = "string", exitCode = schema.integer(0, 255) }

---@param request string
---@return table
local function parse(request)
  local words = {}
  for word in request:gmatch "([^\0]*)\0" do
    words[#words + 1] = word
    if #words > MOST_WORDS then
      errors.raise("invalid_options", ("there are over %d arguments and variables"):format(MOST_WORDS))
    end
  end
  local count = math.tointeger(tonumber(words[3] or "") or -1)
  if not count or count < 0 or count > #words - 3 then
    errors.raise("invalid_options", "the call is malformed")
  end
  local env = {}
  for index = #words, count + 4, -1 do -- as in getenv, the first of a name counts
    local name, value = words[index]:match "^([^=]+)=(.*)"
    if name then
      env[name] = value
    end
  end
  local cwd = words[2]:find "^/" and words[2] or "/"
  return { name = words[1], cwd = cwd, args = table.move(words, 4, count + 3, 1, {}), env = env }
end

---A function that computes hears of nothing unless it waits, so looking at the signal does that.
---@param stream moonbox.CallStream
---@return { aborted: boolean }
local function newSignal(stream)
  local lastWait = core.now()
  return setmetatable({}, {
    __index = function(_, key)
      if key ~= "aborted" then
        return nil
      elseif not stream.hasEnded and core.now() - lastWait > TURN_MS and coroutine.isyieldable() then
        tasks.shielded(core.sleep, 0)
        lastWait = core.now()
      end
      return stream.hasEnded == true
    end,
  })
end

---@param context table
---@param stream moonbox.CallStream
---@param input moonbox.CallInput
---@return moonbox.CommandContext
local function complete(context, stream, input)
  local cwd, hasAsked = context.cwd, false
  context.signal = newSignal(stream)
  return setmetatable(context, {
    __index = function(_, key)
      if key == "stdin" then
        if not hasAsked then -- the process sends its input only now
          hasAsked = true
          stream:send("w", "")
        end
        context.stdin = stream:aside(input.read, input)
      elseif key == "fs" then
        context.fs = require("moonbox.calls.files").new(stream, cwd)
      end
      return rawget(context, key)
    end,
  })
end

---@param stream moonbox.CallStream
---@param context moonbox.CommandContext
---@return moonbox.CommandResult
local function call(stream, context)
  local body = (stream.server.definition.fields.commands or {})[context.name]
  if not body then
    return { stderr = "the definition has no such command\n", exitCode = 127 }
  end
  local result = body(context)
  if type(result) == "string" then
    return { stdout = result }
  end
  return schema.options(result, resultRules, "the command's result")
end

---@param stream moonbox.CallStream
---@param request string
return function(stream, request)
  local input = Input.new(stream)
  stream:attend(function()
    local ok, result = tasks.try(function()
      if not stream:hold(#request) then
        errors.raise("io_failed", "the running host calls hold too much input")
      end
      return call(stream, complete(parse(request), stream, input))
    end)
    if stream.hasEnded then
      return
    elseif not ok then
      result =
        { stderr = ("%s: %s\n"):format(request:match "^[^\0]*", streams.describe(result)), exitCode = 1 }
    end
    stream:retire(#(result.stdout or "") + #(result.stderr or ""))
    for _, output in ipairs { { "o", result.stdout }, { "e", result.stderr } } do
      if (output[2] or "") ~= "" then
        stream:send(output[1], output[2])
      end
    end
    stream:send("x", string.char(result.exitCode or 0))
  end, function(_, chunk)
    input:add(chunk)
  end)
end
