local harness = require "spec.support.harness"
local moonbox = require "moonbox"
local serve = require "spec.support.serve"

local function idsOnDisk()
  local ids = {}
  for _, sandbox in ipairs(moonbox.json.decode(harness.ok { "ls", "--json" })) do
    ids[sandbox.id] = true
  end
  return ids
end

local function metric(server, name)
  return tonumber(server:ok("GET", "/metrics"):match("\nmoonbox_" .. name:gsub("%p", "%%%0") .. " (%S+)"))
end

local function awaitMetric(server, name, value)
  harness.eventually(function()
    return metric(server, name) == value
  end, name)
end

local function awaitFile(box, path)
  harness.eventually(function()
    return box:call("GET", "/files?path=" .. path) == 200
  end, path)
end

describe("the life of serve", function()
  for _, signal in ipairs { "TERM", "KILL" } do
    it("loses no sandbox or process to SIG" .. signal, function()
      local before = idsOnDisk()
      local server <close> = serve.start()
      local box = server:create { metadata = { k = "v" }, envVars = { WORD = "kept" }, timeout = 999 }
      local detail = server:ok("GET", box.path)
      local _, reader = box:start("echo early; read line; echo $line; exit 7", { tag = "reader" })
      local _, silent =
        box:start("until [ -e go ]; do sleep .02; done; seq 500000; touch done", { stdin = false })
      awaitMetric(server, 'sandboxes{state="ready"}', 2)
      server.options[1], server.options[2] = "--ready", "0"
      server:restart(signal)

      before[box.id] = true
      assert.same(before, idsOnDisk()) -- the spares are gone
      assert.same(detail, server:ok("GET", box.path))
      local _, listed = box:call("POST", "/process.Process/List", {})
      assert.same(
        { reader, "reader", silent },
        { listed.processes[1].pid, listed.processes[1].tag, listed.processes[2].pid }
      )
      local live = box:stream("/process.Process/Connect", { process = { tag = "reader" } })
      assert.equal(reader, live().event.start.pid)
      box:call(
        "POST",
        "/process.Process/SendInput",
        { process = { pid = reader }, input = { stdin = "bGF0ZQo=" } }
      )
      assert.same({ stdout = "late\n", stderr = "", exitCode = 7 }, serve.gather(live))
      local replay = box:stream("/process.Process/Connect", { process = { pid = reader }, stdoutOffset = 0 })
      assert.equal("early\nlate\n", serve.gather(replay).stdout)
      assert.equal("kept\n", box:run("echo $WORD; touch go").stdout)
      awaitFile(box, "done")
    end)
  end

  it("keeps a sandbox paused over a restart, with its processes", function()
    local server <close> = serve.start { "--ready", "0" }
    local box = server:create()
    local _, pid = box:start "sleep 100"
    server:ok("POST", box.path .. "/pause")
    server:restart "KILL"
    assert.equal(409, (server:call("POST", box.path .. "/pause")))
    assert.equal(502, (box:call("POST", "/process.Process/List", {})))
    assert.equal("paused", moonbox.json.decode(harness.ok { "inspect", "--id", box.id }).state)
    assert.equal(201, (server:call("POST", box.path .. "/connect")))
    assert.equal("running", moonbox.json.decode(harness.ok { "inspect", "--id", box.id }).state)
    assert.equal(pid, select(2, box:call("POST", "/process.Process/List", {})).processes[1].pid)
  end)

  it("lets a process go on, unstalled, when its client goes", function()
    local server <close> = serve.start { "--ready", "0" }
    local box = server:create()
    local _, _, loud = box:start("head -c 30000000 /dev/zero; touch done", { stdin = false })
    local _, _, quiet = box:start "sleep 100"
    loud:close()
    quiet:close()
    awaitFile(box, "done")
    awaitMetric(server, "requests_in_flight", 1)
    assert.equal(
      "/bin/bash",
      select(2, box:call("POST", "/process.Process/List", {})).processes[1].config.cmd
    )
  end)

  it("notices at once a client that goes in the middle of an upload, and keeps the old file", function()
    local server <close> = serve.start { "--ready", "0" }
    local box = server:create()
    box:run "echo old >f"
    local head = "POST /files?path=f HTTP/1.1\r\nHost: a\r\nE2b-Sandbox-Id: %s\r\nX-Access-Token: %s\r\n"
    local request = head:format(box.id, box.token) .. "Content-Length: 100\r\n\r\nnew"
    -- The server is stopped meanwhile, so that the bytes and their end reach it together.
    server.process:kill "STOP"
    local client = moonbox.process.run {
      argv = {
        "bash",
        "-c",
        'cat >"/dev/tcp/127.0.0.1/$0"; printf GET >"/dev/tcp/127.0.0.1/$0"',
        server.port,
      },
      stdin = request,
    }
    server.process:kill "CONT"
    assert.equal(0, client.exitCode)
    assert.equal(200, (server:call("GET", "/health")))
    awaitMetric(server, "connections", 1)
    assert.equal("f\nold\n", box:run("ls -A; cat f").stdout)
  end)

  it("keeps a stream alive, ends it at its deadline, and remembers an exit", function()
    local server <close> = serve.start { "--ready", "0" }
    local box = server:create()
    local events, pid = box:start("sleep 100", { stdin = false }, { ["Keepalive-Ping-Interval"] = "1" })
    assert.same({ event = { keepalive = {} } }, events())
    local selector = { process = { pid = pid } }
    local limited = box:stream("/process.Process/Connect", selector, { ["Connect-Timeout-Ms"] = "20" })
    assert.equal("deadline_exceeded", serve.gather(limited).error.code)
    box:call("POST", "/process.Process/SendSignal", { process = { pid = pid }, signal = "SIGNAL_SIGTERM" })
    assert.equal(-1, serve.gather(events).exitCode)
    assert.equal(-1, serve.gather((box:stream("/process.Process/Connect", selector))).exitCode)
  end)

  it("collects changes for a watcher that is polled", function()
    local server <close> = serve.start { "--ready", "0" }
    local box, service = server:create(), "/filesystem.Filesystem/"
    local _, watcher = box:call("POST", service .. "CreateWatcher", { path = "~" })
    box:run "mkdir made"
    local events = harness.eventually(function()
      local _, reply = box:call("POST", service .. "GetWatcherEvents", watcher)
      return reply.events[1] and reply.events
    end)
    assert.same({ { name = "made", type = "EVENT_TYPE_CREATE" } }, events)
    assert.equal(200, (box:call("POST", service .. "RemoveWatcher", watcher)))
    assert.equal(404, (box:call("POST", service .. "GetWatcherEvents", watcher)))
  end)

  it("misses no file of a tree that grows while it is watched", function()
    local server <close> = serve.start { "--ready", "0" }
    local box = server:create()
    local events, response = box:stream(
      "/filesystem.Filesystem/WatchDir",
      { path = "~", recursive = true },
      { ["Connect-Timeout-Ms"] = "30000" }
    )
    assert.same({ start = {} }, events())
    box:run "mkdir -p {1..300}/a/b; touch {1..300}/a/b/f"
    local seen, count = {}, 0
    while count < 300 do
      local name = assert(events().filesystem, "some were missed").name
      count, seen[name] = count + (name:find "/f$" and not seen[name] and 1 or 0), true
    end
    response:close()
    assert.is_true(seen["300/a/b/f"])
  end)

  it("ends streams at a shutdown, and lets an upload finish", function()
    local server <close> = serve.start { "--ready", "0" }
    local box = server:create()
    local events = box:start "sleep 100"
    local step = 0
    local status = box:call("POST", "/files?path=late", function()
      step = step + 1
      if step == 2 then
        awaitMetric(server, "requests_in_flight", 3)
        server.process:kill "TERM"
        assert.equal("unavailable", serve.gather(events).error.code)
      end
      return ({ "first ", "second" })[step]
    end)
    assert.equal(200, status)
    server.status = server.process:wait()
    assert.equal(0, server.status.exitCode)
    server:restart()
    assert.equal("first second", box:run("cat late").stdout)
  end)

  it("ends a sandbox at its timeout, through its hook, also after a restart", function()
    local marks = harness.folder()
    local file = harness.definition(
      ('{ onDestroy = function(ctx) moonbox.fs.writeFile(%q .. "/" .. ctx.session.id, "") end }'):format(
        marks
      )
    )
    local server <close> = serve.start { "-f", file, "--ready", "0" }
    local brief, lasting = server:create(), server:create()
    local dozing = server:create { autoPause = true, autoPauseMemory = false }
    server:stop "KILL"
    local path = ("%s/sandboxes/native/%s/serve.json"):format(os.getenv "MOONBOX_HOME", brief.id)
    local terms = moonbox.json.decode(moonbox.fs.readFile(path))
    terms.endAt = require("moonbox.core.system").time() + 1000
    moonbox.fs.writeFile(path, moonbox.json.encode(terms))
    server:restart()
    server:ok("POST", dozing.path .. "/timeout", { timeout = 1 })
    awaitMetric(server, "sandboxes_expired_total", 2)
    assert.is_nil(idsOnDisk()[brief.id])
    assert.truthy(moonbox.fs.stat(marks .. "/" .. brief.id))
    assert.equal(502, (brief:call("GET", "/health")))
    assert.equal(204, (lasting:call("GET", "/health")))
    assert.equal("paused", server:ok("GET", dozing.path).state)
    assert.equal(201, (server:call("POST", dozing.path .. "/connect", {})))
    assert.equal("awake\n", dozing:run("echo awake").stdout)
  end)

  it("lets a quiet sandbox stop at its definition's idle limit, and starts it again", function()
    local file = harness.definition '{ backend = moonbox.backend("native", { idleTimeoutMs = 50 }) }'
    local server <close> = serve.start { "-f", file, "--ready", "0" }
    local box = server:create()
    harness.eventually(function()
      moonbox.sleep(200)
      return moonbox.json.decode(harness.ok { "inspect", "--json", "--id", box.id }).state == "stopped"
    end)
    assert.equal("again\n", box:run("echo again").stdout)
  end)

  it("follows what the command line does to its sandboxes", function()
    local server <close> = serve.start { "--ready", "0" }
    local box = server:create()
    box:run "echo kept >f"
    harness.ok { "stop", "--id", box.id }
    assert.equal("kept\n", box:run("cat f").stdout)
    harness.ok { "rm", "--id", box.id }
    assert.equal(404, (server:call("GET", box.path)))
    assert.equal(502, (box:call("GET", "/files?path=f")))
  end)

  it("keeps, unserved, a sandbox whose terms are damaged or whose template is gone", function()
    local server <close> = serve.start { "--ready", "0", "--template", "extra=" .. harness.definition "{}" }
    local damaged, orphan, sound = server:create(), server:create { templateID = "extra" }, server:create()
    moonbox.fs.writeFile(
      ("%s/sandboxes/native/%s/serve.json"):format(os.getenv "MOONBOX_HOME", damaged.id),
      ""
    )
    server.options[3], server.options[4] = nil, nil
    server:restart()
    assert.equal(sound.id, server:ok("GET", "/sandboxes")[1].sandboxID)
    assert.equal(1, #server:ok("GET", "/sandboxes"))
    server:stop()
    for _, box in ipairs { damaged, orphan } do
      assert.is_true(idsOnDisk()[box.id])
      assert.matches(box.id .. " is not served", server.log)
    end
  end)

  it("makes one sandbox for one Idempotency-Key", function()
    local server <close> = serve.start { "--ready", "0" }
    local function creating(key)
      return function()
        return server:ok("POST", "/v2/sandboxes", { templateID = "base" }, { ["Idempotency-Key"] = key }).sandboxID
      end
    end
    local ids = moonbox.all { creating "one", creating "one", creating "two" }
    assert.equal(ids[1], ids[2])
    assert.not_equal(ids[1], ids[3])
  end)

  it("reports a hook that fails, and leaves nothing", function()
    local before = idsOnDisk()
    local server <close> =
      serve.start { "-f", harness.definition '{ onSession = function() error "no luck" end }' }
    local status, reply = server:call("POST", "/sandboxes", { templateID = "base" })
    assert.equal(500, status)
    assert.matches("no luck", reply.message)
    server:stop()
    assert.same(before, idsOnDisk())
  end)

  it("runs the agent tools, with the sandbox's variables", function()
    local server <close> = serve.start { "--ready", "0" }
    local box = server:create { envVars = { WORD = "needle" } }
    assert.equal(6, #server:ok("GET", "/tools").tools)
    assert.equal(0, server:ok("POST", box.path .. "/tools/bash", { command = "echo $WORD >a.txt" }).exitCode)
    assert.equal(1, server:ok("POST", box.path .. "/tools/grep", { pattern = "ne+dle" }).matchCount)
    assert.equal(400, (server:call("POST", box.path .. "/tools/grep", { patern = "x" })))
    assert.equal(404, (server:call("POST", box.path .. "/tools/sed", {})))
  end)

  it("counts for Prometheus", function()
    local server <close> = serve.start { "--ready", "0" }
    server:create()
    server:call("GET", "/sandboxes/missing")
    server:call("GET", '/"unknown"')
    assert.equal(1, metric(server, 'requests_total{route="GET /sandboxes/{sandboxID}",status="404"}'))
    assert.equal(1, metric(server, 'requests_total{route="none",status="404"}'))
    assert.equal(1, metric(server, 'request_duration_seconds_bucket{route="POST /v2/sandboxes",le="+Inf"}'))
    assert.equal(1, metric(server, 'sandboxes{state="running"}'))
    for line in server:ok("GET", "/metrics"):gmatch "[^\n]+" do
      assert.truthy(line:find "^# %u+ moonbox_" or tonumber(line:match "^moonbox_[%l_]+.* (%S+)$"), line)
    end
  end)
end)
