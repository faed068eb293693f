---Takes one request from its head to its answer.
local access = require "moonbox.serve.access"
local connect = require "moonbox.serve.connect"
local core = require "moonbox.core.task"
local errors = require "moonbox.errors"
local refusals = require "moonbox.serve.refusals"
local routes = require "moonbox.serve.routes"
local tasks = require "moonbox.tasks"
local wire = require "moonbox.serve.wire"

---@class moonbox.serve.Request: moonbox.server.Request
---@field server moonbox.serve.Server
---@field task moonbox.Task
---@field route? moonbox.serve.Route
---@field parameters table<string, string>
---@field lease moonbox.serve.Lease
---@field sandbox moonbox.Sandbox
---@field user? string
---@field endless? boolean A stream, which a shutdown does not wait for.

local CLIENT_GONE = 499

---@param request moonbox.serve.Request
local function answer(request)
  if request.surplus then
    local most = request.server.settings.mostConnections
    refusals.raise(503, ("the server has %d connections, which is its limit"):format(most))
  elseif request.server.stopping then
    error(request.server.stopping)
  end
  local route, parameters = routes.find(request.method, request.path)
  local kind, handler = route[2], route[3]
  request.route, request.parameters = route, parameters
  if kind.admit then
    kind.admit(request)
  end
  if kind.inside then
    access.enter(request)
  end
  handler(request)
end

---@param request moonbox.serve.Request
---@param failure any
local function refuse(request, failure)
  local kind = request.route and request.route[2] or {}
  local begun = request.exchange:status()
  if kind.inside and request.lease and not request.lease:exists() and not failure.plain then
    failure = refusals.gone()
  end
  if kind.connect == "stream" and (begun or not failure.plain) then
    connect.conclude(request, failure)
  elseif not begun then
    local status, body = (kind.connect and not failure.plain and refusals.asConnect or refusals.asPlain)(
      failure
    )
    wire.reply(request, status, body, { ["Should-Retry"] = status == 429 and "false" or nil })
  end
end

---@param request moonbox.serve.Request
return function(request)
  local exchange <close>, started = request.exchange, core.now()
  local ok, failure = tasks.try(answer, request)
  if request.lease then
    request.lease.requests[request] = nil
  end
  if not ok then
    if not errors.is(failure) or refusals.describe(failure) == 500 then
      require("moonbox.messages").say(("%s %s: %s"):format(request.method, request.path:sub(1, 200), failure))
    end
    pcall(refuse, request, errors.is(failure) and failure or {}) -- the client may have gone
  end
  request.server.requests[request] = nil
  local status = exchange:status() or CLIENT_GONE
  request.server.metrics:count(
    request.route and request.route[1] or "none",
    status,
    (core.now() - started) / 1000
  )
end
