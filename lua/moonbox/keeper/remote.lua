---Reaches a keeper that is a process of its own, and starts one where there is none.
local channels = require "moonbox.companion.channel"
local errors = require "moonbox.errors"
local paths = require "moonbox.paths"
local sockets = require "moonbox.core.socket"
local system = require "moonbox.core.system"
local tasks = require "moonbox.tasks"

local remote = {}

local SOCKET = "keeper.sock"
local MOST_ATTEMPTS = 3
local CATCH_UP_PATIENCE_MS = 3000

---@param folder string
---@param workingDirectory string
---@return moonbox.core.Stream?
local function start(folder, workingDirectory)
  local _ <close> = require("moonbox.state").lock(folder)
  local socket = sockets.connect(folder, SOCKET)
  if socket then
    return socket
  end
  local listener <close> = sockets.listen(folder, SOCKET)
  socket = sockets.connect(folder, SOCKET) -- first, or a keeper could wait for a caller that was killed
  if socket then
    require("moonbox.companion").start("keeper", listener, workingDirectory)
  end
  return socket
end

---@param sandbox moonbox.Sandbox
---@return boolean
function remote.isRunning(sandbox)
  local socket <close> = sockets.connect(sandbox._folder .. "/network", SOCKET)
  return socket ~= nil
end

---A gateway ends a failed connection before its keeper has logged why. An answer comes after both.
---@param sandboxFolder string
function remote.catchUp(sandboxFolder)
  local socket <close> = sockets.connect(sandboxFolder .. "/network", SOCKET)
  if socket then
    local channel = channels.new(socket)
    local answered = require("moonbox.core.task").event()
    local _ <close> = tasks.spawn(function()
      return channel:send { catchUp = true } and channel:receive()
    end, answered)
    answered:wait(CATCH_UP_PATIENCE_MS) -- the log of a keeper that is stuck is still of use
  end
end

---@param file string
---@param functions table<string, function>
---@return moonbox.PolicyCode
local function describeCode(file, functions)
  local digests = { system.sha256(require("moonbox.core.fs").readFile(file) or "") }
  for _, code in pairs(functions) do
    digests[#digests + 1] = system.sha256(select(2, pcall(string.dump, code, true)))
  end
  table.sort(digests)
  return {
    file = file,
    version = table.concat(digests),
    needsTrust = require("moonbox.source").guard ~= nil,
    environment = system.environment(),
  }
end

---@param socket? moonbox.core.Stream To the keeper.
---@param functions table<string, function>
---@return moonbox.CompanionChannel?
function remote.offerFunctions(socket, functions)
  local channel = socket and channels.new(socket)
  if channel and channel:ask { answers = true } then
    tasks.spawn(function()
      require("moonbox.keeper.functions").answerThrough(channel, functions)
    end)
  end
  return channel
end

---@param socket moonbox.core.Stream
---@param answering? moonbox.CompanionChannel
---@return moonbox.KeeperHandle
function remote.handleOn(socket, answering)
  return {
    ports = {},
    isLost = function()
      return sockets.hasHungUp(socket)
    end,
    release = function()
      socket:close()
      if answering then
        answering:close()
      end
    end,
  }
end

---@param sandbox moonbox.Sandbox
---@param socket moonbox.core.Stream
---@param ports table<string, integer>
---@param answering? moonbox.CompanionChannel
local function keep(sandbox, socket, ports, answering)
  local handle = remote.handleOn(socket, answering)
  local release = handle.release --[[@as fun()]]
  function handle.release()
    sandbox._keeper = sandbox._keeper ~= handle and sandbox._keeper or nil
    release()
  end
  sandbox._keeper, handle.ports = handle, ports
end

---A policy that was set while no keeper ran has reached none. Any later one finds the keeper.
---@param sandbox moonbox.Sandbox
---@return boolean
local function hasNewerPolicy(sandbox)
  local known = (sandbox._record.network or {}).revision
  return not sandbox._definition.provider.records
    and (sandbox:_currentRecord().network or {}).revision ~= known
end

---A refusal is raised.
---@param socket moonbox.core.Stream
---@param message table
---@param patienceMs integer
---@return table? reply Nil where the keeper has gone.
local function deliver(socket, message, patienceMs)
  local reply, refusal = tasks.within(patienceMs, "while the sandbox's keeper starts", function()
    return channels.new(socket):ask(message)
  end)
  if refusal then
    error(refusal)
  end
  return reply
end

---@param sandbox moonbox.Sandbox
---@param life string
---@param order moonbox.KeeperOrder
---@param functions table<string, function>
---@param mayStart boolean
function remote.update(sandbox, life, order, functions, mayStart)
  local definition, folder = sandbox._definition, sandbox._folder .. "/network"
  local file = next(functions) and definition.loadable and definition.file or nil
  local message = {
    version = system.version,
    folder = sandbox._folder,
    plumbing = sandbox._instance.plumbing,
    life = life,
    order = order,
    code = file and describeCode(file, functions),
  }
  -- Only afterwards, or the keeper would drop this handle's hosts in between.
  local before = sandbox._keeper
  local _ <close> = tasks.defer(function()
    if before then
      before.release()
    end
  end)
  sandbox._keeper = nil
  for _ = 1, MOST_ATTEMPTS do
    local socket, isKept = sockets.connect(folder, SOCKET), false
    local _ <close> = tasks.defer(function()
      if socket and not isKept then
        socket:close()
      end
    end)
    if not socket and not mayStart then
      return
    elseif not socket then
      socket = start(folder, file and paths.split(file) or "/")
      if hasNewerPolicy(sandbox) then
        return require("moonbox.keeper.client").update(sandbox, true)
      end
    end
    local reply = socket and deliver(socket, message, definition.options.startupTimeoutMs)
    if socket and reply then
      local isAsked = next(functions) and not file
      local answering = isAsked and remote.offerFunctions(sockets.connect(folder, SOCKET), functions) or nil
      isKept = true
      return keep(sandbox, socket, reply.ports, answering)
    end
  end
  errors.raise("unavailable", "the sandbox's keeper does not start, so it has no network")
end

return remote
