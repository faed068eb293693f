---The life of a keeper that is a process of its own: `moonbox keeper`. Its standard input is its
---listening socket, and all else comes from its callers.
local channels = require "moonbox.companion.channel"
local companion = require "moonbox.companion"
local core = require "moonbox.core.task"
local errors = require "moonbox.errors"
local tasks = require "moonbox.tasks"

local server = {}

---@type moonbox.Keeper?
local current
local over, turn = core.event(), tasks.mutex()
local connected = 0

---@param key string
---@param request? table
---@return any
local function call(key, request)
  return require("moonbox.keeper.functions").call(key, request)
end

---@param keeper moonbox.Keeper
local function adopt(keeper)
  current, keeper.call = keeper, call
  function keeper.onStop()
    over:wake()
  end
end

---Nil where the keeper is for an earlier life of the sandbox, or another build of moonbox.
---@param message { folder: string, plumbing: string, life: string, version: string }
---@return moonbox.Keeper?
local function keeperFor(message)
  local plumbing = not current and require(message.plumbing).open(message.folder)
  if plumbing then
    adopt(require("moonbox.keeper").new(message.folder, plumbing))
  end
  local fits = current and not current.stopped and current.plumbing.id == message.life
  return fits and message.version == require("moonbox.core.system").version and current or nil
end

---@param message table
---@param caller moonbox.CompanionChannel
---@return table?
local function obeyHere(message, caller)
  local keeper = keeperFor(message)
  if not keeper then
    return nil
  elseif message.code then
    require("moonbox.keeper.functions").load(message.code)
  end
  return { ports = keeper:configure(message.order, caller) }
end

---@alias moonbox.KeeperDuty fun(message: table, caller: moonbox.CompanionChannel): table?

---The caller that starts a keeper has connected beforehand, so its death before any order shows here.
local function onHangUp()
  connected = connected - 1
  if connected == 0 and not current then
    over:wake()
  end
end

---@param socket moonbox.core.Stream
---@param obey moonbox.KeeperDuty
local function attend(socket, obey)
  connected = connected + 1
  local _ <close> = tasks.defer(onHangUp)
  local channel <close> = channels.new(socket)
  for message in channel.receive, channel do
    if message.answers then
      return require("moonbox.keeper.functions").askThrough(channel)
    elseif message.catchUp then
      return channel:send {}
    end
    local ok, reply = pcall(function()
      local _ <close> = turn:hold()
      return obey(message, channel)
    end)
    if not ok then
      reply = channels.refusal(reply)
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

---@param listener moonbox.core.Stream
---@param obey moonbox.KeeperDuty
local function accept(listener, obey)
  tasks.spawn(function()
    companion.accept(listener, function(socket)
      tasks.spawn(function()
        attend(socket, obey)
      end)
    end)
  end)
end

---Serves the callers of a keeper that is there before them, until it stops.
---@param keeper moonbox.Keeper
---@param listener moonbox.core.Stream
---@param obey moonbox.KeeperDuty
function server.runFor(keeper, listener, obey)
  adopt(keeper)
  accept(listener, obey)
  over:wait()
  errors.raise("unavailable", "the gateway has stopped")
end

function server.run()
  accept(require("moonbox.core.stream").standard(0), obeyHere)
  over:wait()
  if current then
    current:stop()
  end
end

return server
