-- A policy that changes while the sandbox runs, a keeper that dies, and exposed ports.
local World = require "spec.support.network.world"
local checks = require "spec.support.checks"
local harness = require "spec.support.harness"
local moonbox = require "moonbox"

local function awaitEnd(pid)
  harness.eventually(function()
    local ok, status = pcall(moonbox.fs.readFile, "/proc/" .. pid .. "/status")
    -- Its sockets stay open until its last thread has gone.
    return not (ok and status) or status:find "\nState:%s+Z.*\nThreads:%s+1\n"
  end, "the keeper to end")
end

local function kill(pid)
  moonbox.process.run { argv = { "kill", "-9", pid } }
  awaitEnd(pid)
end

describe("a sandbox's network", function()
  local world
  setup(function()
    world = World.start()
  end)
  teardown(function()
    world:stop()
  end)

  local function source(box)
    return moonbox.json.decode(box:ok "inspect").network.source
  end

  it("changes live, and closes only the connections that are no longer allowed", function()
    local box = world:box "nil"
    assert.equal("000", box:statuses "a.test")
    box:ok("net", "set", "a.test", "b.test")
    local running = box:start [[
      exec 3<>/dev/tcp/a.test/25 4<>/dev/tcp/b.test/25; read <&3; read <&4; echo ready; read
      read <&4 2>/dev/null || echo closed; echo open >&3; head -1 <&3]]
    checks.readUntil(running, "ready\n")
    box:ok("net", "set", '{ "allow": ["*.test"], "deny": ["b.test"] }')
    running:write "\n"
    assert.equal("closed\nopen\n", checks.readAll(running))
    checks.contains(box:logged({ host = "b.test", port = 25 }).reason, "closed by a new policy")
    box:ok("net", "set", "deny-all")
    assert.equal("000", box:statuses "a.test")
  end)

  it("checks the connections that were made while everything was allowed", function()
    local box = world:box '"allow-all"'
    local running = box:start [[
      exec 3<>/dev/tcp/a.test/25 4<>/dev/tcp/a.test/80 5<>/dev/tcp/a.test/80
      echo one >&3; read <&3; read <&3
      printf 'GET /status/204 HTTP/1.1\r\nHost: b.test\r\n\r\n' >&4; read <&4; echo ready; read
      echo open >&3; head -1 <&3
      cat <&4 >/dev/null 2>&1; echo closed
      printf 'GET / HTTP/1.1\r\nHost: b.test\r\n\r\n' >&5; head -c12 <&5]]
    checks.readUntil(running, "ready\n")
    box:ok("net", "set", "a.test")
    running:write "\n"
    assert.equal("open\nclosed\nHTTP/1.1 403", checks.readAll(running))
    checks.contains(box:logged({ rule = "protocol" }).reason, "closed by a new policy")
  end)

  it("keeps a caller's added hosts while it is connected, whoever else comes", function()
    local box = world:box "nil"
    box:sh "true"
    local waiting = "exec 3<>/dev/tcp/a.test/25; read <&3; echo ready; read; echo open >&3; head -1 <&3"
    local running =
      world:spawn { harness.program, table.unpack(box:arguments("run", "--allow", "a.test", "-c", waiting)) }
    checks.readUntil(running, "ready\n")
    box:sh "true"
    running:write "\n"
    assert.equal("open\n", checks.readAll(running))
    running:wait()
    assert.equal("000", box:statuses "a.test")
  end)

  it("ends the hosts that were added, when a policy is set by hand", function()
    local use = 'onSession = function(ctx) ctx.use { networkPolicy = { allow = { "api.test" } } } end'
    local box = world:box("nil", nil, use)
    box:ok("run", "--allow", "a.test", "--", "true")
    assert.equal("200 200", box:statuses("a.test", "api.test"))
    local probe = "for host in a b api; do curl -so /dev/null -w '%{http_code} ' $host.test; done; echo"
    local arguments = box:arguments("run", "--allow", "b.test", "-c", probe .. "; read; " .. probe)
    local running = world:spawn { harness.program, table.unpack(arguments) }
    assert.equal("200 200 200 \n", checks.readUntil(running, "\n"))
    box:ok("net", "set", "api.test")
    running:write "\n"
    assert.equal("000 000 200 \n", checks.readAll(running))
    box:ok "stop"
    assert.equal("000 200 200 \n", box:ok("run", "--allow", "b.test", "-c", probe))
    checks.refused(box:cli("net", "set", "a.test", "deny-all"), 2, "deny-all is no host")
  end)

  it("says that the gateway was down, and not that the policy refused", function()
    local box = world:box '{ allow = { "a.test" } }'
    local running = box:start "echo ready; while curl -so /dev/null a.test; [ $? != 6 ]; do sleep 0.05; done"
    checks.readUntil(running, "ready\n")
    kill(box:keeper())
    running:wait()
    assert.equal("no gateway", box:logged({ decision = "refused", host = "a.test" }).rule)
  end)

  it("keeps the latest policy over restarts, until the definition is edited", function()
    local use = 'onSession = function(ctx) ctx.use { networkPolicy = { allow = { "b.test" } } } end'
    local box = world:box('{ allow = { "a.test" } }', nil, use)
    assert.same({ "000 200", "ctx.use" }, { box:statuses("a.test", "b.test"), source(box) })
    box:ok("net", "set", "allow-all")
    local keeper = box:keeper()
    box:ok "stop"
    awaitEnd(keeper)
    assert.same({ "200 200", "net set" }, { box:statuses("a.test", "b.test"), source(box) })
    moonbox.fs.writeFile(box.file, world:source('{ allow = { "a.test:80" } }', use))
    assert.same({ "200 000", "definition" }, { box:statuses("a.test", "b.test"), source(box) })
    box:ok "stop"
    local id = box:folder():match "[^/]*$"
    assert.equal(0, world:cli({ "run", "--id", id, "--", "curl", "-sf", "a.test" }).exitCode)
  end)

  it("is not widened again by a caller that read the definition before an edit", function()
    local box = world:box '{ allow = { "a.test", "b.test" } }'
    local printed = world:script(([[
      local file, name, edited, program = %q, %q, %q, %q
      local function cli(verb, ...)
        assert(moonbox.process.run { argv = { program, verb, "-f", file, "-s", name, ... } }.exitCode == 0)
      end
      local function probe(sandbox)
        print(sandbox:run("curl -s a.test").exitCode .. " " .. sandbox:run("curl -s b.test").exitCode)
      end
      local definition = moonbox.load(file)
      local sandbox = definition:session(name)
      probe(sandbox)
      moonbox.sleep(2)
      moonbox.fs.writeFile(file, edited)
      cli("run", "--", "true")
      cli "stop"
      probe(sandbox)
      probe(definition:session(name))
      probe(sandbox:fork())
      sandbox:setNetworkPolicy "deny-all"
    ]]):format(box.file, box.name, world:source '{ allow = { "a.test" } }', harness.program))
    assert.equal("0 0\n0 6\n0 6\n0 6\n", printed)
    assert.equal("000", box:statuses "a.test")
  end)

  it("takes rules and secrets live, and refuses what cannot be stored", function()
    local file = world:box("nil").file
    local printed = world:script(
      ([[
      local sandbox <close> = moonbox.load(%q):createScoped()
      local rule = { transform = { { headers = { authorization = moonbox.secret "TOKEN" } } } }
      print(sandbox:run("curl -s https://api.test").exitCode)
      sandbox:setNetworkPolicy { allow = { "b.test", ["api.test"] = { rule } }, caFile = %q }
      print(select(2, pcall(sandbox.setNetworkPolicy, sandbox, { onRequest = print })).code)
      print(select(2, pcall(sandbox.setNetworkPolicy, sandbox, { caFile = "none.pem" })).code)
      for _ = 1, 2 do
        print(moonbox.json.decode(sandbox:run("curl -s https://api.test").stdout).headers.authorization)
        sandbox:stop()
      end]]):format(file, world.ca),
      { env = { TOKEN = "live" } }
    )
    assert.equal("6\ninvalid_options\ninvalid_options\nlive\nlive\n", printed)
  end)

  it("serves a template's bootstrap and a fork, each with a keeper of its own", function()
    local bootstrap =
      'bootstrap = function(ctx) ctx.use { networkPolicy = { allow = { "b.test" } } }:run "curl -sfo got b.test" end'
    local box = world:box('{ allow = { "a.test" } }', nil, bootstrap)
    checks.contains(box:sh "cat got", "b.test")
    assert.equal("200 000", box:statuses("a.test", "b.test"))
    box:ok("net", "set", "b.test")
    local fork =
      setmetatable({ world = world, file = box.file, name = harness.unique "fork" }, getmetatable(box))
    box:ok("fork", fork.name)
    box:ok("net", "set", "deny-all")
    assert.same(
      { "000 200", "000 000" },
      { fork:statuses("a.test", "b.test"), box:statuses("a.test", "b.test") }
    )
  end)

  it("closes when its keeper dies, and the next call brings the same one back", function()
    local rule = '{ transform = { { headers = { a = "b" } } } }'
    local box = world:box(('{ allow = { ["api.test"] = { %s } }, caFile = CA }'):format(rule))
    local running = box:start [[
      cp /run/moonbox/own.pem .; address=$(getent hosts api.test | cut -d' ' -f1)
      for turn in 1 2 2; do
        curl -s -o /dev/null -w '%{http_code}\n' --cacert own.pem --resolve api.test:443:$address https://api.test
        until [ -e $turn ]; do sleep 0.02; done
      done]]
    checks.readUntil(running, "200\n")
    kill(box:keeper())
    box:touch "1" -- input for the command would be a call
    assert.equal("000\n", checks.readUntil(running, "\n"))
    box:ok "ps"
    box:touch "2"
    assert.equal("200\n", checks.readAll(running))
  end)

  it("has its log read although its keeper does not answer", function()
    local box = world:box '{ allow = { "a.test" } }'
    assert.equal("000", box:statuses "b.test")
    local keeper = box:keeper()
    moonbox.process.run { argv = { "kill", "-STOP", keeper } }
    finally(function()
      kill(keeper)
    end)
    assert.equal("b.test", box:log()[1].host)
  end)

  it("has no keeper left by a caller that dies before its first order", function()
    local sockets, folder = require "moonbox.core.socket", harness.folder()
    local listener <close> = sockets.listen(folder, "keeper.sock")
    local caller = sockets.connect(folder, "keeper.sock")
    local keeper = require("moonbox.core.child").spawn {
      argv = { harness.program, "keeper" },
      streams = { listener, false, false },
    }
    caller:close()
    require("moonbox.tasks").within(harness.patienceMs, "waiting for the keeper to end", function()
      assert.same({ exitCode = 0 }, keeper:wait())
    end)
  end)

  it("is brought back by a handle that was open all along", function()
    local box = world:box '{ allow = { "a.test" } }'
    local script = ([[
      local sandbox = require("moonbox").load(%q):session(%q)
      repeat
        print(sandbox:run("curl -sf a.test").exitCode)
        io.flush()
      until not io.read()]]):format(box.file, box.name)
    local running =
      world:spawn { harness.program, "script", harness.folder { ["a.lua"] = script } .. "/a.lua" }
    assert.equal("0\n", checks.readUntil(running, "\n"))
    kill(box:keeper())
    running:write "\n"
    running.stdin:close()
    assert.equal("0\n", checks.readAll(running))
  end)

  it("gives the host a lasting URL for a server inside, and WebSockets pass", function()
    local box = world:box "nil"
    local server = [[require("http").createServer((_, response) => response.end("inside"))
      .on("upgrade", (_, socket) => socket.end("HTTP/1.1 101 Go\r\nUpgrade: websocket\r\nConnection: upgrade\r\n\r\nframe"))
      .listen(process.argv[1], process.argv[2], () => require("fs").writeFileSync(process.argv[1], ""))]]
    local function serve(port, address)
      box:ok("run", "-d", "--", "node", "-e", server, port, address)
      box:sh(("until rm %s 2>/dev/null; do sleep 0.02; done"):format(port))
    end
    serve("80", "127.0.0.1")
    serve("3000", "::1")
    local url = box:ok("port", "80"):match "^(http://127%.0%.0%.1:%d+)\n$"
    assert.equal("inside", world:run({ "curl", "-sS", url }).stdout)
    assert.equal("inside", world:run({ "curl", "-sS", box:ok("port", "3000"):match "%S+" }).stdout)
    local client =
      [[require("http").get(process.argv[1], { headers: { upgrade: "websocket", connection: "upgrade" } })
      .on("upgrade", (_, socket, head) => (process.stdout.write(head), socket.pipe(process.stdout)))]]
    assert.equal("frame", world:run({ "node", "-e", client, url }).stdout)
    assert.equal("000 000", box:statuses("a.test", "203.0.113.1"))

    box:ok "stop"
    box:sh "true"
    assert.not_equal(0, world:run({ "curl", "-sS", url }).exitCode)
    checks.contains(box:logged({ kind = "port" }).reason, "nothing in the sandbox listens on port 80")
    serve("80", "0.0.0.0")
    assert.equal("inside", world:run({ "curl", "-sS", url }).stdout)
  end)
end)
