-- A real `moonbox serve` on a free loopback port, and a client for it that needs no Node.
local checks = require "spec.support.checks"
local harness = require "spec.support.harness"
local moonbox = require "moonbox"

local json = moonbox.json
local serve = { KEY = "e2b_0123456789abcdef" }

local Server = {}
Server.__index = Server

local Box = {}
Box.__index = Box

function Server:launch()
  local options = self.options
  local argv =
    { harness.program, "serve", "--listen", self.port or "0", "--name", self.name, table.unpack(options) }
  local process = moonbox.process.spawn {
    argv = options.mebibytes and checks.capped(options.mebibytes, argv) or argv,
    cwd = harness.scratch,
    env = options.env or { MOONBOX_API_KEY = serve.KEY },
  }
  self.process, self.log, self.status = process, "", nil
  self.logger = require("moonbox.tasks").spawn(function()
    for chunk in process.stderr:chunks() do
      self.log = self.log .. chunk
    end
  end)
  self.said = ""
  while not self.said:find "E2B_API_KEY=.*\n" do
    self.said = self.said .. (process:read() or self.logger:join() or error("serve ended: " .. self.log))
  end
  self.url, self.port = self.said:match "E2B_API_URL=(%S+:(%d+))"
  self.key = self.said:match "E2B_API_KEY=(e2b_%x+)" or serve.KEY
  return self
end

-- `options` lists arguments, and may have `env`, and `mebibytes` as a cap on memory.
function serve.start(options)
  return setmetatable({ options = options or {}, name = harness.unique "server" }, Server):launch()
end

-- A server that something else has started.
function serve.at(url)
  return setmetatable({ url = url, key = serve.KEY }, Server)
end

function Server:stop(signal)
  if not self.status then
    self.process:kill(signal or "TERM")
    self.status = self.process:wait()
    self.logger:join()
    assert(not self.log:find "Sanitizer" and not self.log:find "runtime error:", self.log)
  end
  return self.status
end

Server.__close = function(self)
  self:stop()
end

-- The same server again, on the same port.
function Server:restart(signal)
  self:stop(signal)
  self:launch()
end

-- The fields of a definition whose sandboxes reach this server, as a.test and b.test unless `names`
-- says otherwise. It stands in for a service on the internet.
function Server:asUpstream(names, fields)
  local allow, hosts = {}, {}
  for index, name in ipairs(names or { "a.test", "b.test" }) do
    allow[index], hosts[index] = ('"%s:%s"'):format(name, self.port), ('["%s"] = "127.0.0.1"'):format(name)
  end
  local policy = ("{ allow = { %s }, hosts = { %s } }"):format(
    table.concat(allow, ", "),
    table.concat(hosts, ", ")
  )
  return ('{ backend = moonbox.backend("native", { networkPolicy = %s }), %s }'):format(policy, fields or "")
end

local function merged(...)
  local result = {}
  for _, source in pairs { ... } do
    for key, value in pairs(source) do
      result[key] = value or nil
    end
  end
  return result
end

-- Gives the status, the decoded body and the response. A header that is false is left out.
function Server:call(method, path, body, headers)
  local response = moonbox.http.request {
    url = self.url .. path,
    method = method,
    headers = merged({ ["X-API-Key"] = self.key }, headers),
    body = type(body) == "table" and json.encode(body) or body,
  }
  local isJson = response.headers["content-type"] == "application/json"
  return response.status, isJson and json.decode(response.body) or response.body, response
end

function Server:ok(method, path, body, headers)
  local status, value = self:call(method, path, body, headers)
  assert(status < 300, ("%s %s: %d %s"):format(method, path, status, value.message or value))
  return value
end

function Server:box(created)
  local headers = {
    ["E2b-Sandbox-Id"] = created.sandboxID,
    ["X-Access-Token"] = created.envdAccessToken,
  }
  local id = created.sandboxID
  return setmetatable(
    { server = self, id = id, path = "/sandboxes/" .. id, token = created.envdAccessToken, headers = headers },
    Box
  )
end

function Server:create(body)
  body = body or {}
  body.templateID = body.templateID or "base"
  return self:box(self:ok("POST", "/v2/sandboxes", body))
end

-- A request to the sandbox's envd.
function Box:call(method, path, body, headers)
  return self.server:call(method, path, body, merged(self.headers, headers, { ["X-API-Key"] = false }))
end

function serve.envelope(message)
  return string.pack(">Bs4", 0, json.encode(message))
end

-- A streamed call. Gives a function that returns each message, and the response to close.
function Box:stream(path, message, headers)
  local response = moonbox.http.open {
    url = self.server.url .. path,
    method = "POST",
    headers = merged(self.headers, headers, { ["Content-Type"] = "application/connect+json" }),
    body = serve.envelope(message),
  }
  assert(response.status == 200, response.status)
  local held = ""
  return function()
    while #held < 5 or #held < 5 + string.unpack(">I4", held, 2) do
      local chunk = response:read()
      if not chunk then
        return nil
      end
      held = held .. chunk
    end
    local _, text, rest = string.unpack(">Bs4", held)
    held = held:sub(rest)
    return json.decode(text)
  end,
    response
end

-- Gives the stream of events after the first, the pid and the response.
function Box:start(command, more, headers)
  local message = more or {}
  message.process = { cmd = "/bin/bash", args = { "-c", command } }
  local events, response = self:stream("/process.Process/Start", message, headers)
  local first = events()
  return events, assert(first.event, (first.error or {}).message).start.pid, response
end

-- Reads a process's stream to its end.
function serve.gather(events)
  local result = { stdout = "", stderr = "" }
  for message in events do
    local event = message.event or {}
    for name, text in pairs(event.data or {}) do
      result[name] = (result[name] or "") .. require("moonbox.extension.base64").decode(text)
    end
    result.exitCode, result.error = event["end"] and event["end"].exitCode or result.exitCode, message.error
  end
  return result
end

function Box:run(command)
  return serve.gather((self:start(command, { stdin = false })))
end

return serve
