---Requests to a sandbox. Every method of a handle is written against the guest's protocol, whether
---a real guest answers or `moonbox.emulation` does.
local core = require "moonbox.core.task"
local errors = require "moonbox.errors"
local tasks = require "moonbox.tasks"

local transport = {}

---@class moonbox.Transport
---@field open fun(self: moonbox.Transport, request: string, fields?: table): moonbox.Channel
---@field isOpen fun(self: moonbox.Transport): boolean
---@field close fun(self: moonbox.Transport)

---What `connect()` may return beside the stream when it has just started the guest.
---@class moonbox.GuestStart
---@field finish? fun() Called once the guest has answered.
---@field explain? fun(): moonbox.Error? Why the guest did not come up.

local MOST_ATTEMPTS = 5
local MOST_ITEMS, MOST_ITEM_TEXT = 2000000, 256 << 20
local SHUTDOWN_PATIENCE_MS = 3000
local WATCH_STEP_MS = 500

---Shakes hands with the guest at the other end of a socket.
---@param socket moonbox.core.Stream
---@return moonbox.Transport
function transport.greet(socket)
  local links = require "moonbox.core.link"
  local link = links.new(socket)
  local ok, version = pcall(link.greet, link)
  if ok and version == links.version then
    return link
  end
  link:close()
  error(
    not ok and version
      or errors.new(
        "unavailable",
        ("the sandbox's guest speaks protocol %d, and this moonbox speaks %d"):format(version, links.version),
        "`moonbox stop` ends it and keeps its files"
      )
  )
end

---@param sandbox moonbox.Sandbox
---@return moonbox.Transport
---@return boolean started
local function connect(sandbox)
  for attempt = 1, MOST_ATTEMPTS do
    local stream, start = sandbox._instance.connect()
    local explain = start and start.explain
    if type(stream) ~= "userdata" then
      local account
      stream, account = require("moonbox.bridge").toSocket(stream, sandbox._definition.providerName)
      explain = explain or account
    end
    local ok, link = pcall(transport.greet, stream)
    if ok then
      if start and start.finish then
        start.finish()
      end
      return link, start ~= nil
    end
    -- A guest that was just stopping hangs up before its hello. Nothing has been asked of it yet.
    local hungUp = errors.is(link, "not_running")
    if not hungUp or start or attempt == MOST_ATTEMPTS then
      error(hungUp and explain and explain() or link)
    end
  end
  error "unreachable"
end

---@param sandbox moonbox.Sandbox
---@return moonbox.Transport
---@return boolean started Whether this woke the sandbox.
function transport.open(sandbox)
  if not sandbox._instance.connect then
    return require("moonbox.emulation").new(sandbox), false
  end
  local what = "while the sandbox starts (the option startupTimeoutMs)"
  return tasks.within(sandbox._definition.options.startupTimeoutMs, what, function()
    return connect(sandbox)
  end)
end

local guestCodes = {
  not_found = true,
  already_exists = true,
  not_running = true,
  timeout = true,
  capability_unsupported = true,
  invalid_options = true,
  unavailable = true,
  exec_failed = true,
}

---The next frame of a channel. A failure is raised.
---@param channel moonbox.Channel
---@param stdout? moonbox.core.Stream Takes data in the place of the caller.
---@param stderr? moonbox.core.Stream
---@return "data"|"item"|"gap"|"done"|"unwritable" kind
---@return any value
---@return integer stream
function transport.receive(channel, stdout, stderr)
  local kind, value, stream = channel:receive(stdout, stderr)
  if kind == "fail" then
    local code = guestCodes[value.code] and value.code or "io_failed"
    errors.raise(code, value.message or "the request failed", nil, value.reason)
  end
  return kind, value, stream
end

---The next frame, which must be of this kind.
---@param channel moonbox.Channel
---@param expected "item"|"done"
---@return table
function transport.expect(channel, expected)
  local kind, value = transport.receive(channel)
  if kind ~= expected then
    errors.raise("unavailable", "the sandbox's guest broke the protocol")
  end
  return value
end

---A request with one answer.
---@param sandbox moonbox.Sandbox
---@param request string
---@param fields? table
---@return table
function transport.call(sandbox, request, fields)
  local channel <close> = sandbox:_transport():open(request, fields)
  return transport.expect(channel, "done")
end

---A request that goes on after its first answer. The channel is the caller's to close.
---@param sandbox moonbox.Sandbox
---@param request string
---@param fields table
---@return moonbox.Channel
---@return table first
function transport.begin(sandbox, request, fields)
  local channel = sandbox:_transport():open(request, fields)
  local ok, first = pcall(transport.expect, channel, "item")
  if not ok then
    channel:close()
    error(first)
  end
  return channel, first
end

---@param fields table
---@return integer
local function textSize(fields)
  local size = 0
  for _, value in pairs(fields) do
    size = size
      + (type(value) == "string" and #value or type(value) == "table" and textSize(value) + #value or 0)
  end
  return size
end

---A request that is answered with a list.
---@param sandbox moonbox.Sandbox
---@param request string
---@param fields? table
---@param enough? integer It stops at this many items.
---@return table[]
function transport.collect(sandbox, request, fields, enough)
  local channel <close> = sandbox:_transport():open(request, fields)
  local items, text = {}, 0
  for count = 1, MOST_ITEMS + 1 do
    local kind, item = transport.receive(channel)
    if kind ~= "item" then
      return items
    end
    items[count], text = item, text + textSize(item)
    if text > MOST_ITEM_TEXT then
      break
    elseif count == enough then
      return items
    end
  end
  local limits = ("%d entries or %d MiB"):format(MOST_ITEMS, MOST_ITEM_TEXT >> 20)
  error(errors.new("io_failed", "the listing is over the limit of " .. limits))
end

---@class moonbox.Watch
---@field dueAt number
---@field patienceMs integer
---@field closedLink? boolean

---@type table<moonbox.Transport, table<moonbox.Watch, true>>
local watches = {}

---One task looks after all commands of a link, since one for each would cost more than a short command.
---@param link moonbox.Transport
local function keepWatch(link)
  local pending = watches[link]
  local function ask()
    local channel <close> = link:open("jobs", { job = 0 })
    channel:receive()
  end
  repeat
    core.sleep(WATCH_STEP_MS)
    local due
    for watch in pairs(pending) do
      due = watch.dueAt <= core.now() and watch or due
    end
    if due then
      local _, failure = pcall(tasks.within, due.patienceMs, "asking the guest", ask)
      due.closedLink, due.dueAt = pending[due] and errors.is(failure, "timeout"), core.now() + due.patienceMs
      if due.closedLink then
        link:close()
      end
    end
  until not next(pending)
  watches[link] = nil
end

---A guest keeps a command's time limit itself. Past that limit, this closes the link to one that has
---stopped answering, which ends the wait.
---@param link moonbox.Transport
---@param limitMs integer
---@param patienceMs integer
---@return fun(): boolean? dismiss Ends the watch, and tells whether it closed the link.
function transport.watch(link, limitMs, patienceMs)
  if not watches[link] then
    watches[link] = {}
    tasks.spawn(function()
      keepWatch(link)
    end)
  end
  local pending, watch = watches[link], { dueAt = core.now() + limitMs, patienceMs = patienceMs }
  pending[watch] = true
  return function()
    pending[watch] = nil
    return watch.closedLink
  end
end

---Has the guest end every process, and then itself.
---@param link moonbox.Transport
---@param graceMs integer
function transport.shutDown(link, graceMs)
  tasks.within(graceMs + SHUTDOWN_PATIENCE_MS, "while the sandbox stops", function()
    local channel <close> = link:open("shutdown", { graceMs = graceMs })
    transport.expect(channel, "done")
  end)
end

return transport
