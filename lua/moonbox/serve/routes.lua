---Every route of the API. docs/openapi.yaml describes the same ones.
local Metrics = require "moonbox.serve.metrics"
local Snapshots = require "moonbox.serve.snapshots"
local access = require "moonbox.serve.access"
local extras = require "moonbox.serve.extras"
local filesystem = require "moonbox.serve.filesystem"
local processes = require "moonbox.serve.processes"
local refusals = require "moonbox.serve.refusals"
local sandboxes = require "moonbox.serve.sandboxes"
local transfers = require "moonbox.serve.transfers"
local usage = require "moonbox.serve.usage"
local watching = require "moonbox.serve.watching"

local routes = {}

---@alias moonbox.serve.Handler fun(request: moonbox.serve.Request)

---@class moonbox.serve.RouteKind
---@field admit? moonbox.serve.Handler Refuses a request that lacks its credential.
---@field inside? boolean It works inside a sandbox, which must run.
---@field connect? "unary"|"stream"

---@class moonbox.serve.Route
---@field [1] string The method and the path.
---@field [2] moonbox.serve.RouteKind
---@field [3] moonbox.serve.Handler

local open = {}
local control = { admit = access.byKey }
local inside = { admit = access.byKey, inside = true }
local transfer = { admit = access.byTokenOrSignature, inside = true }
local unary = { admit = access.byToken, inside = true, connect = "unary" }
local stream = { admit = access.byToken, inside = true, connect = "stream" }

---@type moonbox.serve.Route[]
routes.all = {
  { "GET /health", open, extras.health },
  { "GET /metrics", control, Metrics.report },
  { "POST /sandboxes", control, sandboxes.create },
  { "POST /v2/sandboxes", control, sandboxes.create },
  { "GET /sandboxes", control, sandboxes.listRunning },
  { "GET /v2/sandboxes", control, sandboxes.list },
  { "GET /sandboxes/{sandboxID}", control, sandboxes.get },
  { "DELETE /sandboxes/{sandboxID}", control, sandboxes.kill },
  { "POST /sandboxes/{sandboxID}/connect", control, sandboxes.connect },
  { "POST /v2/sandboxes/{sandboxID}/connect", control, sandboxes.connect },
  { "POST /sandboxes/{sandboxID}/timeout", control, sandboxes.setTimeout },
  { "POST /sandboxes/{sandboxID}/pause", control, sandboxes.pause },
  { "PUT /sandboxes/{sandboxID}/network", control, sandboxes.setNetwork },
  { "GET /sandboxes/{sandboxID}/metrics", control, usage.report },
  { "POST /sandboxes/{sandboxID}/snapshots", control, Snapshots.create },
  { "POST /sandboxes/{sandboxID}/fork", control, Snapshots.fork },
  { "GET /snapshots", control, Snapshots.list },
  { "DELETE /templates/{templateID}", control, Snapshots.delete },
  { "GET /sandboxes/{sandboxID}/network/log", control, extras.networkLog },
  { "GET /tools", control, extras.listTools },
  { "POST /sandboxes/{sandboxID}/tools/{tool}", inside, extras.callTool },
  { "POST /sandboxes/{sandboxID}/ports", inside, extras.exposePort },
  { "GET /files", transfer, transfers.download },
  { "POST /files", transfer, transfers.upload },
  { "POST /process.Process/Start", stream, processes.start },
  { "POST /process.Process/Connect", stream, processes.connect },
  { "POST /process.Process/List", unary, processes.list },
  { "POST /process.Process/SendInput", unary, processes.sendInput },
  { "POST /process.Process/StreamInput", stream, processes.streamInput },
  { "POST /process.Process/CloseStdin", unary, processes.closeStdin },
  { "POST /process.Process/SendSignal", unary, processes.sendSignal },
  { "POST /process.Process/Update", unary, processes.update },
  { "POST /filesystem.Filesystem/Stat", unary, filesystem.stat },
  { "POST /filesystem.Filesystem/MakeDir", unary, filesystem.makeDir },
  { "POST /filesystem.Filesystem/Move", unary, filesystem.move },
  { "POST /filesystem.Filesystem/Remove", unary, filesystem.remove },
  { "POST /filesystem.Filesystem/ListDir", unary, filesystem.listDir },
  { "POST /filesystem.Filesystem/WatchDir", stream, watching.watchDir },
  { "POST /filesystem.Filesystem/CreateWatcher", unary, watching.create },
  { "POST /filesystem.Filesystem/GetWatcherEvents", unary, watching.poll },
  { "POST /filesystem.Filesystem/RemoveWatcher", unary, watching.remove },
}

---A tree of the segments of paths.
---@class moonbox.serve.RouteNode
---@field children table<string, moonbox.serve.RouteNode> By segment; "{}" stands for any.
---@field parameter? string
---@field methods table<string, moonbox.serve.Route>
local root = { children = {}, methods = {} }

for _, route in ipairs(routes.all) do
  local node = root
  for segment in route[1]:gmatch "/([^/]+)" do
    local parameter = segment:match "^{(.*)}$"
    local key = parameter and "{}" or segment
    node.children[key] = node.children[key] or { children = {}, methods = {}, parameter = parameter }
    node = node.children[key]
  end
  node.methods[route[1]:match "^%u+"] = route
end

---@param method string
---@param path string
---@return moonbox.serve.Route
---@return table<string, string> parameters
function routes.find(method, path)
  local node, parameters = root, {}
  for segment in path:gmatch "[^/]+" do
    node = node.children[segment] or node.children["{}"] or { children = {}, methods = {} }
    if node.parameter then
      parameters[node.parameter] = segment
    end
  end
  if not node.methods[method] then
    local known = next(node.methods) ~= nil
    refusals.raise(known and 405 or 404, ("the server has no route %s %s"):format(method, path:sub(1, 200)))
  end
  return node.methods[method], parameters
end

return routes
