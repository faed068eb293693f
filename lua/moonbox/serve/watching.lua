---envd's two ways to watch a folder: a stream, and a watcher that is polled.
local accounts = require "moonbox.serve.accounts"
local connect = require "moonbox.serve.connect"
local filesystem = require "moonbox.serve.filesystem"
local json = require "moonbox.core.json"
local refusals = require "moonbox.serve.refusals"
local system = require "moonbox.core.system"
local tables = require "moonbox.tables"
local tasks = require "moonbox.tasks"
local transport = require "moonbox.transport"
local wire = require "moonbox.serve.wire"

local watching = {}

---@class moonbox.serve.Watcher
---@field events table[]
---@field task moonbox.Task

local MOST_WATCHERS, MOST_UNREAD_EVENTS = 64, 100000

local watchRule = wire.message { path = "string", recursive = "boolean", includeEntry = "boolean" }
local watcherRule = wire.message({ watcherId = "string" }, { "watcherId" })

---@param request moonbox.serve.Request
---@param message table
---@return moonbox.Channel
---@return fun(): table? nextEvent Gives nil once the folder is gone.
local function watch(request, message)
  local root = accounts.resolve(request, message.path)
  local fields = filesystem.fields(request, root, { recursive = message.recursive })
  local channel = transport.begin(request.sandbox, "watch", fields)
  return channel,
    function()
      local kind, change = transport.receive(channel)
      if kind ~= "item" then
        return nil
      end
      local event = { name = change.name, type = "EVENT_TYPE_" .. change.type:upper() }
      if message.includeEntry and change.type ~= "remove" and change.type ~= "rename" then
        event.entry = filesystem.describe(request, request.sandbox:resolvePath(root .. "/" .. change.name))
      end
      return event
    end
end

watching.watchDir = connect.serverStream(watchRule, '{"keepalive":{}}', function(request, message)
  local _ <close>, nextEvent = watch(request, message)
  connect.send(request, '{"start":{}}')
  for event in nextEvent do
    connect.send(request, wire.encode { filesystem = event })
  end
end)

watching.create = connect.unary(watchRule, function(request, message)
  local watchers = request.lease.watchers
  if tables.count(watchers) >= MOST_WATCHERS then
    refusals.raise(429, ("the sandbox has %d watchers, which is the limit"):format(MOST_WATCHERS))
  end
  local channel, nextEvent = watch(request, message)
  local id, watcher = system.randomHex(20), { events = json.array() }
  watchers[id] = watcher
  watcher.task = tasks.spawn(function()
    local _ <close> = channel
    for event in nextEvent do
      if #watcher.events == MOST_UNREAD_EVENTS then
        refusals.raise(429, ("the watcher stopped at %d unread events"):format(MOST_UNREAD_EVENTS))
      end
      watcher.events[#watcher.events + 1] = event
    end
  end)
  return { watcherId = id }
end)

---@param request moonbox.serve.Request
---@param message table
---@return moonbox.serve.Watcher
local function find(request, message)
  return request.lease.watchers[message.watcherId] or error(refusals.new(404, "there is no such watcher"))
end

watching.poll = connect.unary(watcherRule, function(request, message)
  local watcher = find(request, message)
  local events = watcher.events
  if #events == 0 and watcher.task.failure then
    error(watcher.task.failure)
  end
  watcher.events = json.array()
  return { events = events }
end)

watching.remove = connect.unary(watcherRule, function(request, message)
  find(request, message).task:cancel()
  request.lease.watchers[message.watcherId] = nil
end)

return watching
