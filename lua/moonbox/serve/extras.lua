---The routes that are moonbox's own.
local access = require "moonbox.serve.access"
local json = require "moonbox.core.json"
local refusals = require "moonbox.serve.refusals"
local schema = require "moonbox.schema"
local tools = require "moonbox.tools"
local wire = require "moonbox.serve.wire"

local extras = {}

---The server's health, or with a sandbox's id or token that sandbox's, as envd gives it.
---@type moonbox.serve.Handler
function extras.health(request)
  if not (request.headers["e2b-sandbox-id"] or request.headers["x-access-token"]) then
    return wire.reply(request, 200, { status = "ok" })
  end
  local terms = access.namedSandbox(request).terms
  if terms.paused then
    error(refusals.gone "it is paused")
  end
  wire.reply(request, 204)
end

---@type moonbox.serve.Handler
function extras.listTools(request)
  wire.reply(request, 200, { tools = tools.list })
end

---@type moonbox.serve.Handler
function extras.callTool(request)
  local input = wire.read(request, "table", wire.MOST_MESSAGE_BYTES)
  wire.reply(request, 200, tools.call(request.sandbox, request.parameters.tool, input))
end

---@type moonbox.serve.Handler
function extras.networkLog(request)
  local entries = request.lease:attach():networkLog { since = wire.wholeNumber(request, "since") }
  wire.reply(request, 200, json.array(entries))
end

local portRule = schema.requiring({ port = schema.port }, { "port" })

---@type moonbox.serve.Handler
function extras.exposePort(request)
  wire.reply(request, 200, request.sandbox:exposePort(wire.read(request, portRule).port))
end

return extras
