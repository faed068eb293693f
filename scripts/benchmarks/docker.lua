---The docker provider beside the engine's own ways, on one engine. It starts that in a box, as root.
local moonbox = require "moonbox"

local IMAGE = "sandbox:test"
local echo = { "/bin/echo", "hi" }

---@param engine moonbox.docker.Engine
---@param id string
local function engineExec(engine, id)
  local made =
    engine:call { path = "/containers/" .. id .. "/exec", json = { Cmd = echo, AttachStdout = true } }
  assert(engine:send("bytes", { path = "/exec/" .. made.Id .. "/start", json = {} }):find "hi\n")
end

---@param bench Bench
---@param definition moonbox.Definition
local function live(bench, definition)
  local sandbox = definition:session "live"
  local engine = sandbox:raw().api
  local flags = { "run", "--provider", "docker", "--image", IMAGE, "-s", "live", "--" }
  bench.command({ bench.program }, flags, echo)()
  local ours, theirs = bench.compare(100, {
    bench.command({ bench.program }, flags, echo),
    bench.command({ "/usr/bin/docker", "exec", sandbox.id }, echo),
  }, function()
    moonbox.sleep(10) -- the engine tidies up after an exec has returned
  end)
  bench.report {
    work = "`run -s`, live sandbox",
    ours = ours,
    peer = "`docker exec`",
    theirs = theirs,
    atMost = 0.1,
  }
  ours, theirs = bench.compare(100, {
    function()
      assert(sandbox:run({ argv = echo }).stdout == "hi\n")
    end,
    function()
      engineExec(engine, sandbox.id)
    end,
  }, function()
    moonbox.sleep(10)
  end)
  bench.report { work = "`sb:run` from Lua", ours = ours, peer = "exec API", theirs = theirs, atMost = 0.1 }

  local zeros = { "head", "-c", "200000000", "/dev/zero" }
  ours, theirs = bench.compare(5, {
    bench.command({ bench.program }, flags, zeros),
    bench.command({ "/usr/bin/docker", "exec", sandbox.id }, zeros),
  })
  bench.report { work = "200 MB of output", ours = ours, peer = "`docker exec`", theirs = theirs }
  return engine
end

---@param bench Bench
---@param definition moonbox.Definition
---@param engine moonbox.docker.Engine
local function creation(bench, definition, engine)
  local tidy
  local ours, theirs = bench.compare(20, {
    function()
      local sandbox = definition:create()
      assert(sandbox:run({ argv = echo }).stdout == "hi\n")
      function tidy()
        sandbox:destroy()
      end
    end,
    function()
      local body = { Image = IMAGE, Cmd = { "sleep", "1000" }, HostConfig = { NetworkMode = "none" } }
      local id = engine:call({ path = "/containers/create", json = body }).Id
      engine:call { method = "POST", path = "/containers/" .. id .. "/start" }
      engineExec(engine, id)
      function tidy()
        engine:remove("/containers/" .. id, { force = true })
      end
    end,
  }, function()
    tidy = tidy and tidy()
  end)
  tidy()
  bench.report {
    work = "create to first command",
    ours = ours,
    peer = "Engine API",
    theirs = theirs,
    atMost = 1.25,
  }
end

---@param bench Bench
---@param definition moonbox.Definition
local function growth(bench, definition)
  local Engine, calls = getmetatable(definition:session("live"):raw().api), 0
  local send = Engine.send
  function Engine.send(...)
    calls = calls + 1
    return send(...)
  end
  ---@param work string
  ---@param body fun()
  local function count(work, body)
    calls = 0
    body()
    bench.report { work = work, ours = calls, unit = "API calls" }
  end
  local made = 0
  for _, total in ipairs { 10, 50 } do
    for _ = made + 2, total do
      definition:create()
    end
    made = total
    count(("creating the %dth sandbox, less its exec"):format(total), function()
      definition:create()
    end)
    count(("listing %d"):format(total), function()
      definition:list()
    end)
  end
  local sum, tethers = 0, 0
  for pid in bench.output({ "pgrep", "-f", "moonbox tether " }):gmatch "%d+" do
    local text = assert(moonbox.fs.readFile("/proc/" .. pid .. "/smaps_rollup"))
    sum, tethers = sum + tonumber(text:match "\nPss:%s*(%d+)"), tethers + 1
  end
  bench.report { work = "tether of a running sandbox, PSS", ours = sum / tethers / 1024, unit = "MiB" }
end

---@param bench Bench
local function serving(bench)
  local server = moonbox.process.spawn {
    argv = { bench.program, "serve", "--provider", "docker", "--listen", "0", "--ready", "0" },
    env = { MOONBOX_API_KEY = "e2b_0123", MOONBOX_DOCKER_IMAGE = IMAGE },
  }
  local url = assert(server:read()):match "=(%S+)" .. "/sandboxes"
  ---@param count integer
  ---@return number KiB
  local function memoryAfter(count)
    for _ = 1, count do
      local headers = { ["X-API-Key"] = "e2b_0123" }
      local response = moonbox.http.request { url = url, headers = headers, body = '{"templateID":"base"}' }
      assert(response.status < 300, response.body)
    end
    return assert(
      tonumber(assert(moonbox.fs.readFile("/proc/" .. server.pid .. "/status")):match "RssAnon:%s*(%d+)")
    )
  end
  local before = memoryAfter(10)
  bench.report {
    work = "`serve`, for each further sandbox",
    ours = (memoryAfter(40) - before) / 40,
    unit = "KiB",
  }
  server:kill "TERM"
  server:wait()
end

---@param bench Bench
return function(bench)
  if not moonbox.fs.stat "/run/box" then
    return bench.inBox "docker"
  end
  local definition = require("moonbox.definition").bare("docker", { image = IMAGE })
  creation(bench, definition, live(bench, definition))
  growth(bench, definition)
  serving(bench)
end
