---The gateway, beside tinyproxy and a direct connection. All on loopback.
local moonbox = require "moonbox"
local tasks = require "moonbox.tasks"

local BLOCKS, BLOCK_MB, REQUESTS, CONNECTIONS = 32, 16, 1000, 1000

---Reads a stream that is not HTTP, as the gateway sees TLS that it does not open.
local DOWNLOAD = [[
import socket, sys
host, port, blocks, *proxy = sys.argv[1:]
s = socket.create_connection((host, int(proxy[0] if proxy else port)))
if proxy:
    s.sendall(f"CONNECT {host}:{port} HTTP/1.0\r\n\r\n".encode())
    s.recv(4096)
s.sendall(f"bulk {blocks}\n".encode())
room, total = bytearray(1 << 20), 0
while count := s.recv_into(room): total += count
assert total == int(blocks) << 24
]]

---Opens them all, then makes a request on each, and prints how many failed.
local MANY = [[
import resource, socket, sys
resource.setrlimit(resource.RLIMIT_NOFILE, (2048, 2048))
server = (socket.gethostbyname("bench.test"), int(sys.argv[1]))
opened = [socket.create_connection(server) for _ in range(int(sys.argv[2]))]
for s in opened: s.sendall(b"GET / HTTP/1.1\r\nHost: bench.test\r\n\r\n")
print(sum(not s.recv(4096).startswith(b"HTTP/1.1 200") for s in opened))
]]

---@class NetworkBench
---@field sandbox moonbox.Sandbox
---@field plain string The ports.
---@field tls string
---@field proxy string

---@param sandbox moonbox.Sandbox
---@param argv string[]
---@return fun(): string
local function inside(sandbox, argv)
  return function()
    local result = sandbox:run { argv = argv }
    assert(result.exitCode == 0, result.stderr)
    return result.stdout
  end
end

---@param url string
---@param ... string
---@return string[]
local function curl(url, ...)
  return { "sh", "-c", 'curl -sSf "$@" >/dev/null', "sh", url, ... }
end

---@param bench Bench
---@param setting NetworkBench
local function bulk(bench, setting)
  local blocks, path = tostring(BLOCKS), (":%s/bulk/%d"):format(setting.plain, BLOCKS)
  local python = { "/usr/bin/python3", "-c", DOWNLOAD }
  local times = {
    bench.compare(5, {
      inside(setting.sandbox, { python[1], "-c", DOWNLOAD, "bench.test", setting.plain, blocks }),
      bench.command(python, { "127.0.0.1", setting.plain, blocks, setting.proxy }),
      bench.command(python, { "127.0.0.1", setting.plain, blocks }),
      inside(setting.sandbox, curl("http://bench.test" .. path)),
      bench.command(curl("http://127.0.0.1" .. path, "--proxytunnel", "-x", "127.0.0.1:" .. setting.proxy)),
    }),
  }
  for _, row in ipairs {
    { "Bulk download, not opened", 1, 2, "tinyproxy", 2 },
    { "Bulk download, not opened", 1, 3, "direct" },
    { "Bulk download, plain HTTP", 4, 5, "tinyproxy", 2 },
  } do
    local megabytes = BLOCKS * BLOCK_MB * 1000
    local ours, theirs = megabytes / times[row[2]], megabytes / times[row[3]]
    bench.report { work = row[1], ours = ours, theirs = theirs, peer = row[4], atLeast = row[5], unit = "MB/s" }
  end
end

---@param bench Bench
---@param setting NetworkBench
local function requests(bench, setting)
  local plain, tls =
    (":%s/[1-%d]"):format(setting.plain, REQUESTS), (":%s/[1-%d]"):format(setting.tls, REQUESTS)
  local ours, proxied, direct, opened, directTls = bench.compare(7, {
    inside(setting.sandbox, curl("http://bench.test" .. plain, "--http1.0")),
    bench.command(curl("http://127.0.0.1" .. plain, "--http1.0", "-x", "127.0.0.1:" .. setting.proxy)),
    bench.command(curl("http://127.0.0.1" .. plain, "--http1.0")),
    inside(setting.sandbox, curl("https://bench.test" .. tls, "--cacert", "/run/moonbox/own.pem")),
    bench.command(
      curl("https://127.0.0.1" .. tls, "--cacert", "server.pem", "-H", "authorization: Bearer token")
    ),
  })
  for _, row in ipairs {
    { work = "A request on a new connection", ours = ours, theirs = proxied, peer = "tinyproxy", atMost = 1 },
    { work = "A request on a new connection", ours = ours, theirs = direct, peer = "direct" },
    {
      work = "HTTPS with an injected header",
      ours = opened,
      theirs = directTls,
      peer = "direct",
      atMostOver = 0.3,
    },
  } do
    row.ours, row.theirs = row.ours / REQUESTS, row.theirs / REQUESTS
    bench.report(row)
  end
end

---@param bench Bench
local function start(bench)
  local allowing, denying = bench.compare(200, {
    bench.command { bench.program, "run", "--allow", "bench.test", "--", "/bin/true" },
    bench.command { bench.program, "run", "--", "/bin/true" },
  }, function()
    moonbox.sleep(20) -- for the kernel to take the last one's namespaces apart
  end)
  bench.report { work = "`run --allow`", ours = allowing, peer = "deny-all", theirs = denying, atMostOver = 3 }
end

---@param bench Bench
---@param setting NetworkBench
local function many(bench, setting)
  local lost = inside(setting.sandbox, { "python3", "-c", MANY, setting.plain, tostring(CONNECTIONS) })()
  local keeper =
    bench.output({ "pgrep", "-P", moonbox.fs.realPath("/proc/self"):match "%d+", "-f", " keeper$" })
  local peak = moonbox.fs.readFile(("/proc/%d/status"):format(tonumber(keeper))):match "VmHWM:%s*(%d+)"
  bench.report { work = "1,000 connections at once", ours = assert(tonumber(lost)), unit = "lost", atMost = 0 }
  bench.report { work = "The keeper's most memory", ours = peak / 1024, unit = "MB", atMost = 64 }
end

---@param bench Bench
return function(bench)
  -- stylua: ignore
  bench.output {
    "openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-subj", "/CN=bench",
    "-addext", "subjectAltName=DNS:bench.test,IP:127.0.0.1", "-keyout", "server.key", "-out", "server.pem",
  }
  local servers <close> = moonbox.process.spawn {
    argv = { "/usr/bin/python3", bench.root .. "/scripts/benchmarks/support/network_servers.py" },
  }
  local plain, tls, proxy = assert(servers:read()):match "(%d+) (%d+) (%d+)"
  moonbox.fs.writeFile(
    "tinyproxy.conf",
    ("Listen 127.0.0.1\nPort %s\nLogLevel Critical\nTimeout 60\nMaxClients 2000\n"):format(proxy)
  )
  local tinyproxy = moonbox.process.spawn { argv = { "tinyproxy", "-d", "-c", "tinyproxy.conf" } }
  local _ <close> = tasks.defer(function()
    tinyproxy:kill()
  end)
  local header = { transform = { { headers = { authorization = "Bearer token" } } } }
  local sandbox <close> = moonbox.defineSandbox():createScoped {
    networkPolicy = {
      allow = { "bench.test:" .. plain, ["bench.test:" .. tls] = { header } },
      hosts = { ["bench.test"] = "127.0.0.1" },
      caFile = bench.scratch .. "/server.pem",
    },
  }
  start(bench)
  local setting = { sandbox = sandbox, plain = plain, tls = tls, proxy = proxy }
  bulk(bench, setting)
  requests(bench, setting)
  many(bench, setting)
end
