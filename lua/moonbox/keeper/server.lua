---The life of a keeper that is a process of its own: `moonbox keeper`. Its standard input is its
---listening socket, and all else comes from its callers.
local channels = require "moonbox.keeper.channel"
local core = require "moonbox.core.task"
local errors = require "moonbox.errors"
local sockets = require "moonbox.core.socket"
local tasks = require "moonbox.tasks"

local server = {}

local FIRST_ORDER_PATIENCE_MS = 60000

---@type moonbox.Keeper?
local current
local over, turn = core.event(), tasks.mutex()

---@param key string
---@param request? table
---@return any
local function call(key, request)
  return require("moonbox.keeper.functions").call(key, request)
end

---Nil where the keeper is for an earlier life of the sandbox, or another build of moonbox.
---@param message { folder: string, plumbing: string, life: string, version: string }
---@return moonbox.Keeper?
local function keeperFor(message)
  local plumbing = not current and require(message.plumbing).open(message.folder)
  if plumbing then
    current = require("moonbox.keeper").new(message.folder, plumbing)
    current.call = call
    function current.onStop()
      over:wake()
    end
  end
  local fits = current and not current.stopped and current.plumbing.id == message.life
  return fits and message.version == require("moonbox.core.system").version and current or nil
end

---@param message table
---@param caller moonbox.KeeperChannel
---@return table?
local function obey(message, caller)
  local _ <close> = turn:hold()
  local keeper = keeperFor(message)
  if not keeper then
    return nil
  elseif message.code then
    require("moonbox.keeper.functions").load(message.code)
  end
  return { ports = keeper:configure(message.order, caller) }
end

---@param socket moonbox.core.Stream
local function attend(socket)
  local channel <close> = channels.new(socket)
  for message in channel.receive, channel do
    if message.answers then
      return require("moonbox.keeper.functions").askThrough(channel)
    end
    local ok, reply = pcall(obey, message, channel)
    if not ok then
      local failure = errors.is(reply) and reply or errors.new("unavailable", tostring(reply))
      ---@cast failure moonbox.Error
      reply = { failure = { code = failure.code, message = failure.message, hint = failure.hint } }
    elseif not reply then
      over:wake()
      return core.sleep(math.huge) -- the caller tries again once this process is gone
    end
    channel:send(reply)
  end
  local _ <close> = turn:hold()
  if current then
    current:forget(channel)
  end
end

function server.run()
  local listener = require("moonbox.core.stream").standard(0)
  tasks.spawn(function()
    while true do
      local ok, socket = pcall(sockets.accept, listener)
      if ok then
        tasks.spawn(function()
          attend(socket)
        end)
      else
        core.sleep(50) -- out of descriptors
      end
    end
  end)
  if not over:wait(FIRST_ORDER_PATIENCE_MS) and current and not current.stopped then
    over:wait()
  end
  if current then
    current:stop()
  end
end

return server
