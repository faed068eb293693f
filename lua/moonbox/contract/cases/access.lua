local process = require "moonbox.host.process"

---Prints its port, and answers one request with that request's Authorization header.
local SERVER = [[
import http.server, socketserver, sys
class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.headers.get("Authorization", "none").encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)
server = socketserver.TCPServer((sys.argv[1], 0), Handler)
server.timeout = 60
print(server.server_address[1], flush=True)
server.handle_request()
]]

local PORTS, ENFORCED = { "previewUrls" }, { "edgeEgressEnforcement" }

---@type moonbox.ContractCase[]
return {
  {
    name = "an exposed port is reachable, with Authorization intact",
    needs = PORTS,
    run = function(t)
      t:needsProgram "python3"
      local sandbox = t:create()
      sandbox:writeFile("server.py", SERVER)
      sandbox:run(
        ("python3 server.py %s >port 2>/dev/null &"):format(
          sandbox.capabilities.isolation and "0.0.0.0" or "127.0.0.1"
        )
      )
      local endpoint = sandbox:exposePort(tonumber(t:awaitNumber("port", sandbox)) --[[@as integer]])
      local headers = { authorization = "Bearer contract" }
      for name, value in
        pairs((endpoint --[[@as table]]).headers or {})
      do
        headers[name] = value
      end
      local response = require("moonbox.http").request { url = endpoint.url, headers = headers }
      t:same({ 200, "Bearer contract" }, { response.status, response.body }, "the response")
    end,
  },
  {
    name = "exposed ports show on every handle, and after resume",
    needs = { "previewUrls", "find" },
    run = function(t)
      local first = t:create(t:define({}, { ports = { 3100 } }))
      local second = t:define():resume(first.id)
      t:same({ 3100 }, second:ports(), "the ports after resume")
      local url = first:exposePort(3101).url
      t:same({ 3100, 3101 }, second:ports(), "the other handle's ports")
      t:same(url, second:endpoint(3101).url, "the other handle's URL")
    end,
  },
  {
    name = "an exposed port has a WebSocket URL, and any other has none",
    needs = PORTS,
    run = function(t)
      local sandbox = t:create(t:define({}, { ports = { 3100 } }))
      t:check(sandbox:endpoint(3100, "ws").url:find "^wss?://", "the URL should start with ws:// or wss://")
      t:fails("not_found", "the endpoint of another port", sandbox.endpoint, sandbox, 3101)
    end,
  },
  {
    name = "under deny-all a sandbox cannot reach a server on the host",
    needs = ENFORCED,
    run = function(t)
      t:needsProgram "bash"
      if process.run({ command = "command -v python3 && command -v bash" }).exitCode ~= 0 then
        t:skip "the host has no python3 or no bash"
      end
      local server <close> = process.spawn { argv = { "python3", "-c", SERVER, "127.0.0.1" } }
      local _ <close> = require("moonbox.tasks").defer(function()
        server:kill()
      end)
      local request = [[exec 3<>/dev/tcp/127.0.0.1/$0 && printf 'GET / HTTP/1.0\r\n\r\n' >&3 && cat <&3]]
      local argv = { "bash", "-c", request, (server:read() or ""):match "%d+" }
      local sandbox = t:create(t:define({}, { networkPolicy = "deny-all" }))
      t:check(
        not sandbox:run({ argv = argv, timeoutMs = 5000 }).stdout:find "200 OK",
        "the sandbox reaches the host"
      )
      t:check(process.run({ argv = argv }).stdout:find "200 OK", "the host cannot reach its own server")
    end,
  },
  {
    name = "a live change of policy or of header rules is stored, or is refused and changes nothing",
    run = function(t)
      local errors, network = require "moonbox.errors", require "moonbox.network"
      local sandbox = t:create(t:define({}, {
        allowUnenforcedEgress = false,
        networkPolicy = t.provider.capabilities.edgeEgressEnforcement and "deny-all" or "allow-all",
      }))
      local rule = { transform = { { headers = { ["x-contract"] = "yes" } } } }
      for _, policy in ipairs { { allow = { "a.test" } }, { allow = { ["a.test"] = { rule } } }, "deny-all" } do
        local before = network.inForce(sandbox._definition, sandbox:_currentRecord().network)
        local ok, failure = pcall(sandbox.setNetworkPolicy, sandbox, policy)
        if
          not (
            ok
            or errors.is(failure, "capability_unsupported")
            or errors.is(failure, "provider_misconfigured")
          )
        then
          error(failure, 0)
        end
        t:check(
          not ok or t.provider.capabilities.edgeEgressEnforcement,
          "a policy that cannot hold was accepted"
        )
        t:same(
          ok and policy or before,
          network.inForce(sandbox._definition, sandbox:_currentRecord().network),
          "the policy"
        )
      end
    end,
  },
}
