---A client for the Engine API. Its paths name no version: the versions that old and new engines
---take do not overlap, and what is used here means the same in all from 1.40 on.
local api = require "moonbox.api"
local errors = require "moonbox.errors"
local json = require "moonbox.core.json"

local engine = {}

---@class moonbox.docker.Engine
---@field client moonbox.api.Client
---@field endpoint moonbox.docker.Endpoint
---@field private knownInfo? table
local Engine = {}
Engine.__index = Engine

local hints = {
  ENOENT = "start Docker or Podman, or set DOCKER_HOST",
  ECONNREFUSED = "start Docker or Podman, or set DOCKER_HOST",
  EACCES = "this user may not use that socket; run rootless Docker or Podman, or join the socket's group",
}

---@param endpoint moonbox.docker.Endpoint
---@return moonbox.docker.Engine
function engine.new(endpoint)
  local client = api.client {
    name = "Docker",
    url = endpoint.url,
    transport = endpoint.transport,
    explain = function(failure)
      failure.transient = failure.transient and failure.status ~= 500 -- its word for any failure
    end,
  }
  return setmetatable({ client = client, endpoint = endpoint }, Engine)
end

---@param value any
---@return any
local function withoutNulls(value)
  for key, item in pairs(type(value) == "table" and value or {}) do
    value[key] = withoutNulls(item)
  end
  if value == json.null then
    return nil
  end
  return value
end

---@param method "bytes"|"open"
---@param request moonbox.api.Request
---@return any result Nil for a tolerated status.
---@return any responseOrFailure
function Engine:send(method, request)
  local ok, result, response = pcall(self.client[method], self.client, request)
  if not ok and errors.is(result, "unavailable") then
    result.hint = result.hint or hints[result.reason]
  end
  if not ok then
    error(result, 0)
  end
  return result, response
end

---@param request moonbox.api.Request
---@return any data Nil for a tolerated status.
---@return any responseOrFailure
function Engine:call(request)
  local body, response = self:send("bytes", request)
  if not body then
    return nil, response
  end
  local ok, data = pcall(json.decode, body:find "%S" and body or "null")
  if not ok then
    errors.raise("unavailable", ("the answer from %s is not the Engine API's"):format(self.endpoint.host))
  end
  data = withoutNulls(data)
  return type(data) == "table" and data or {}, response
end

---@param path string
---@return table? # Nil where there is no such thing.
function Engine:inspect(path)
  return (self:call { path = path, tolerate = { 404 } })
end

---Can be repeated. False where the thing is in use.
---@param path string
---@param query? table
---@return boolean
function Engine:remove(path, query)
  local _, outcome = self:call { method = "DELETE", path = path, query = query, tolerate = { 404, 409, 500 } }
  -- Podman says that of a container which ends by itself just then.
  if outcome.status == 500 and not outcome.message:find "container state improper" then
    error(outcome)
  end
  return outcome.status ~= 409 and outcome.status ~= 500
end

---What the engine says of itself.
---@return table
function Engine:info()
  self.knownInfo = self.knownInfo or self:call { path = "/info" }
  return self.knownInfo
end

---@param label string A name, or NAME=VALUE.
---@return string
local function filterOf(label)
  return json.encode { label = { label } }
end

---@param label string
---@return table[]
function Engine:containers(label)
  return (self:call { path = "/containers/json", query = { all = true, filters = filterOf(label) } })
end

---@param label string
---@return table[]
function Engine:volumes(label)
  return self:call({ path = "/volumes", query = { filters = filterOf(label) } }).Volumes or {}
end

return engine
