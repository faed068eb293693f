---How a keeper that is a process of its own calls the Lua functions of a policy. It loads the
---definition for itself. One that is only part of a script cannot be loaded, so the script answers.
local companion = require "moonbox.companion"
local core = require "moonbox.core.task"
local errors = require "moonbox.errors"
local tasks = require "moonbox.tasks"

local functions = {}

---@class moonbox.PolicyCode
---@field file string
---@field version string Changes with the functions.
---@field needsTrust boolean
---@field environment table<string, string>

---@type string?
local version

---@type table<string, any>
local loaded = {}

---One for each caller that answers. The last is asked.
---@type (fun(key: string, request?: table): any)[]
local askers = {}

---@param code moonbox.PolicyCode
function functions.load(code)
  if code.version == version then
    return companion.adoptEnvironment(code.environment)
  end
  local definition = companion.loadDefinition(code)
  local policy = definition.options.networkPolicy or "deny-all"
  loaded, version = select(2, require("moonbox.network.portable").make(policy, definition)), code.version
end

---Puts calls to the caller at the other end, until it is gone.
---@param channel moonbox.CompanionChannel
function functions.askThrough(channel)
  local replies, lastId, arrived, isGone = {}, 0, core.event(), false
  ---@param key string
  ---@param request? table
  ---@return any
  local function ask(key, request)
    lastId = lastId + 1
    local id = lastId
    replies[id] = false
    local _ <close> = tasks.defer(function()
      replies[id] = nil
    end)
    channel:send { id = id, key = key, request = request }
    while not (replies[id] or isGone) do
      arrived:wait()
    end
    local reply = replies[id] or { failure = "the script that defines it has ended" }
    return reply.failure and errors.raise("exec_failed", reply.failure) or reply.result
  end
  askers[#askers + 1], loaded, version = ask, {}, nil
  channel:send {}
  for reply in channel.receive, channel do
    replies[reply.id] = replies[reply.id] == false and reply or nil
    arrived:wake()
  end
  for index = #askers, 1, -1 do
    if askers[index] == ask then
      table.remove(askers, index)
    end
  end
  isGone = true
  arrived:wake()
end

---The other end of `askThrough`.
---@param channel moonbox.CompanionChannel
---@param held table<string, any>
function functions.answerThrough(channel, held)
  local _ <close> = channel
  for question in channel.receive, channel do
    tasks.spawn(function()
      local ok, result = pcall(held[question.key], question.request)
      channel:send {
        id = question.id,
        result = ok and (type(result) == "string" and result or not not result),
        failure = not ok and errors.messageOf(result) or nil,
      }
    end)
  end
end

---@param key string
---@param request? table
---@return any
function functions.call(key, request)
  if loaded[key] then
    return loaded[key](request)
  elseif not askers[1] then
    errors.raise("unavailable", "no caller with the sandbox's definition is connected")
  end
  return askers[#askers](key, request)
end

return functions
