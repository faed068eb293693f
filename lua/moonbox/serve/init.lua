---`moonbox serve`: the life of the server.
local Fleet = require "moonbox.serve.fleet"
local Metrics = require "moonbox.serve.metrics"
local Snapshots = require "moonbox.serve.snapshots"
local core = require "moonbox.core.task"
local dispatch = require "moonbox.serve.dispatch"
local errors = require "moonbox.errors"
local extension = require "moonbox.extension.server"
local fs = require "moonbox.core.fs"
local paths = require "moonbox.paths"
local pattern = require "moonbox.network.pattern"
local refusals = require "moonbox.serve.refusals"
local state = require "moonbox.state"
local tasks = require "moonbox.tasks"

local serve = {}

---@class moonbox.serve.Settings
---@field name string
---@field folder string Holds the server's key and its list of snapshots.
---@field host string
---@field port string
---@field templates table<string, moonbox.Definition>
---@field ready? integer
---@field mostSandboxes integer
---@field mostConnections integer
---@field mostUploadBytes integer

---@class moonbox.serve.Server
---@field settings moonbox.serve.Settings
---@field key string
---@field listener moonbox.server.Listener
---@field fleet moonbox.serve.Fleet
---@field snapshots moonbox.serve.Snapshots
---@field metrics moonbox.serve.Metrics
---@field requests table<moonbox.serve.Request, true>
---@field stopping? moonbox.serve.Refusal What new requests get during a shutdown.

local IDLE_SECONDS = 120
local SHUTDOWN_GRACE_MS, FAREWELL_MS = 10000, 1000

---A key that is made here is kept, so that a restart does not lock clients out.
---@param folder string
---@return string key
---@return boolean isOwn
local function findKey(folder)
  local given = paths.variable "MOONBOX_API_KEY"
  if given then
    return given:match "^%s*([!-~]+)%s*$" or error(
      errors.new("invalid_options", "MOONBOX_API_KEY must be printable ASCII with no spaces")
    ),
      false
  end
  local path = folder .. "/key.json"
  local stored = state.read(path, "delete it, and the server makes a new key") or {}
  if type(stored.key) ~= "string" or stored.key == "" then
    stored.key = "e2b_" .. require("moonbox.core.system").randomHex(40) -- older SDKs insist on this form
    state.write(path, stored)
  end
  return stored.key, true
end

---@param settings moonbox.serve.Settings
---@return moonbox.core.Stream
local function lockName(settings)
  fs.makeDir(settings.folder, state.PRIVATE_FOLDER)
  return fs.tryLock(settings.folder)
    or error(
      errors.new(
        "already_exists",
        ('a server named "%s" runs already'):format(settings.name),
        "give this one another --name"
      )
    )
end

---@param server moonbox.serve.Server
---@param showKey boolean
local function announce(server, showKey)
  local host = server.settings.host
  local url = "http://" .. pattern.join(host, server.listener:port())
  if not require("moonbox.network.url").isLoopback(host) then
    require("moonbox.messages").say(
      "other machines may reach " .. url .. ", and its keys and files travel as plain text",
      "put a proxy with TLS before it"
    )
  end
  io.stdout:write(
    ("export E2B_API_URL=%s\nexport E2B_SANDBOX_URL=%s\nexport E2B_API_KEY=%s\n"):format(
      url,
      url,
      showKey and server.key or '"$MOONBOX_API_KEY"'
    )
  )
  io.stdout:flush()
end

---@param server moonbox.serve.Server
local function accept(server)
  for request in server.listener.accept, server.listener do
    ---@cast request moonbox.serve.Request
    request.server, server.requests[request] = server, true
    request.task = tasks.spawn(function()
      dispatch(request)
    end)
  end
end

---Cancels the requests that pass a test, and waits a while for every response to be sent.
---@param server moonbox.serve.Server
---@param everything boolean Else only streams.
---@param patienceMs integer
local function drain(server, everything, patienceMs)
  local deadline, cancelled = core.now() + patienceMs, {}
  tasks.poll(function()
    for request in pairs(server.requests) do
      if (everything or request.endless) and not cancelled[request] then
        cancelled[request] = true
        request.task:cancel(server.stopping)
      end
    end
    return (not next(server.requests) and select(2, server.listener:load()) == 0) or core.now() > deadline
  end)
end

---@param settings moonbox.serve.Settings
---@param listenForStop fun(): fun() Gives what waits until the server is to end.
function serve.run(settings, listenForStop)
  local _ <close> = lockName(settings)
  local key, isOwnKey = findKey(settings.folder)
  local listener <close> =
    extension.listen(settings.host, settings.port, settings.mostConnections, IDLE_SECONDS)
  local awaitStop = listenForStop()
  local fleet <close> = Fleet.open(settings)
  ---@type moonbox.serve.Server
  local server = {
    settings = settings,
    key = key,
    listener = listener,
    fleet = fleet,
    snapshots = Snapshots.open(settings.folder .. "/snapshots"),
    metrics = Metrics.new(),
    requests = {},
  }
  local _ <close> = tasks.spawn(function()
    accept(server)
  end)
  announce(server, isOwnKey)
  awaitStop()
  server.stopping = refusals.new(503, "the server is shutting down", "the sandbox goes on; connect again")
  listener:refuseConnections()
  drain(server, false, SHUTDOWN_GRACE_MS)
  drain(server, true, FAREWELL_MS)
end

return serve
