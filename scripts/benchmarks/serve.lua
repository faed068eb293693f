---`moonbox serve`, with libcurl as its client. The client's time counts.
local moonbox = require "moonbox"

local KEY = "e2b_0123"
local echo = { "/bin/echo", "hi" }

---@class BenchServer
---@field process moonbox.HostProcess
---@field url string
local Server = {}
Server.__index = Server

---@param bench Bench
---@param ready integer
---@return BenchServer
local function start(bench, ready)
  local process = moonbox.process.spawn {
    argv = { bench.program, "serve", "--listen", "0", "--ready", tostring(ready) },
    env = { MOONBOX_API_KEY = KEY },
  }
  return setmetatable({ process = process, url = assert(process:read()):match "=(%S+)" }, Server)
end

function Server:__close()
  self.process:kill "TERM"
  self.process:wait()
end

---@param method string
---@param path string
---@param body? string
---@param headers? table<string, string>
---@return string
function Server:call(method, path, body, headers)
  local response = moonbox.http.request {
    url = self.url .. path,
    method = method,
    body = body,
    headers = headers or { ["X-API-Key"] = KEY },
    maxBodyBytes = 1 << 30,
  }
  assert(response.status < 300, response.body)
  return response.body
end

---@return string path
---@return table<string, string> headers For its envd.
function Server:create()
  local made = moonbox.json.decode(self:call("POST", "/v2/sandboxes", '{"templateID":"base"}'))
  return "/sandboxes/" .. made.sandboxID,
    { ["E2b-Sandbox-Id"] = made.sandboxID, ["X-Access-Token"] = made.envdAccessToken }
end

---Creates a sandbox, and runs a program that prints "hi" to its end.
---@param argv string[]
---@return string path
function Server:createAndRun(argv)
  local path, headers = self:create()
  local message = { process = { cmd = argv[1], args = { table.unpack(argv, 2) } }, stdin = false }
  local body = string.pack(">Bs4", 0, moonbox.json.encode(message))
  assert(self:call("POST", "/process.Process/Start", body, headers):find '"aGkK"')
  return path
end

---@param count integer
function Server:awaitReady(count)
  repeat
    moonbox.sleep(5)
  until self:call("GET", "/metrics"):find(('{state="ready"} %d\n'):format(count), 1, true)
  moonbox.sleep(5)
end

---@param bench Bench
local function toolCalls(bench)
  local server <close> = start(bench, 0)
  local sandbox <close> = moonbox.defineSandbox():createScoped()
  local path = server:create()
  for _, call in ipairs {
    { "bash", { command = "seq 100 >small; seq 2000 | sed 's/$/ is a line of some length/' >large" }, false },
    { "read_file", { filePath = "small" }, "`read_file` of 100 lines" },
    { "read_file", { filePath = "large" }, "`read_file` of 50 KB" },
    { "bash", { command = "echo hi" }, "`bash`" },
  } do
    local name, input, work = table.unpack(call)
    local body = moonbox.json.encode(input)
    local ours, direct = bench.compare(work and 1000 or 1, {
      function()
        server:call("POST", path .. "/tools/" .. name, body)
      end,
      function()
        sandbox.tools[name](input)
      end,
    })
    if work then
      bench.report { work = work .. " over HTTP", ours = ours, peer = "Lua", theirs = direct, atMostOver = 0.3 }
    end
  end
  server:call("DELETE", path)
end

---@param bench Bench
local function firstOutput(bench)
  local server <close> = start(bench, 2)
  for _, row in ipairs {
    { "`echo`", echo },
    { "the SDK's `bash -l -c`", { "/bin/bash", "-l", "-c", "echo hi" } },
  } do
    local path
    local ours, bubblewrap = bench.compare(100, {
      function()
        path = server:createAndRun(row[2])
      end,
      bench.command(bench.bubblewrap, row[2]),
    }, function()
      if path then
        server:call("DELETE", path)
      end
      path = nil
      server:awaitReady(2)
    end)
    local work = "create to first output, kept ready, " .. row[1]
    bench.report { work = work, ours = ours, peer = "bubblewrap", theirs = bubblewrap, atMost = 0.5 }
  end
end

---@param bench Bench
local function burst(bench)
  local server <close> = start(bench, 0)
  local creates, starts, paths = {}, {}, {}
  for index = 1, 100 do
    starts[index] = bench.command(bench.bubblewrap, echo)
    creates[index] = function()
      return server:createAndRun(echo)
    end
  end
  local ours, bubblewrap = bench.compare(5, {
    function()
      paths = moonbox.all(creates)
    end,
    function()
      moonbox.all(starts)
    end,
  }, function()
    for _, path in ipairs(paths) do
      server:call("DELETE", path)
    end
    paths = {}
    moonbox.sleep(300) -- the kernel is still taking namespaces apart
  end)
  local work = "100 creates at once, each with a command"
  bench.report { work = work, ours = ours, atMost = 1000 }
  bench.report { work = work, ours = ours, peer = "100 bubblewraps at once", theirs = bubblewrap, atMost = 2 }
end

---@param bench Bench
local function transfers(bench)
  local server <close> = start(bench, 0)
  local path, headers = server:create()
  local megabytes = 100
  local bytes = ("x"):rep(megabytes * 1000000)
  local message = { process = { cmd = "cat", args = { "large" } }, stdin = false }
  local times = table.pack(bench.compare(3, {
    function()
      server:call("POST", "/files?path=large", bytes, headers)
    end,
    function()
      assert(#server:call("GET", "/files?path=large", nil, headers) == #bytes)
    end,
    function()
      local body = string.pack(">Bs4", 0, moonbox.json.encode(message))
      assert(#server:call("POST", "/process.Process/Start", body, headers) > #bytes)
    end,
  }))
  for index, work in ipairs { "upload", "download", "a command's output" } do
    bench.report { work = work .. " over HTTP", ours = megabytes * 1000 / times[index], unit = "MB/s" }
  end
  server:call("DELETE", path)
end

---@param bench Bench
return function(bench)
  toolCalls(bench)
  firstOutput(bench)
  burst(bench)
  transfers(bench)
end
