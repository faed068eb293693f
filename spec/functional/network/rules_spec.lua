-- Rules that look into requests: secrets, matching, forwarding and the hook.
local World = require "spec.support.network.world"
local checks = require "spec.support.checks"
local harness = require "spec.support.harness"
local moonbox = require "moonbox"

local SECRET = "s3cret-" .. require("moonbox.core.system").randomHex(12)
local BEARER = '{ transform = { { headers = { authorization = moonbox.secret("TOKEN", "Bearer %s") } } } }'
local POLICY = ('{ allow = { "b.test", ["api.test"] = { %s } }, caFile = CA }'):format(BEARER)

-- curl's arguments for each pairing of the client's HTTP version with the server's.
local pairings = {
  ["1.1 to 1.1"] = "--http1.1 https://api.test",
  ["2 to 2"] = "--http2 https://api.test",
  ["2 to 1.1"] = "--http2 https://api.test:8443",
}

describe("a host with rules", function()
  local world, box
  setup(function()
    world = World.start()
    box = world:box(POLICY, { TOKEN = SECRET })
  end)
  teardown(function()
    world:stop()
  end)
  before_each(function()
    box.env = { TOKEN = SECRET }
    world:seen()
  end)

  for name, target in pairs(pairings) do
    describe("over HTTP " .. name, function()
      it("gets the secret in the place of the client's header, on a connection that is kept", function()
        local options =
          "-H 'Authorization: mine' -H 'Cookie: a=1' -H 'X-Empty;' -H 'Connection: authorization'"
        local got = box:got(options .. " " .. target .. "/a?b=c")
        assert.same({ "Bearer " .. SECRET, "a=1", "", "/a?b=c", name:match "%S+$" }, {
          got.headers.authorization,
          got.headers.cookie,
          got.headers["x-empty"],
          got.url,
          (got.version:gsub("%.0", "")),
        })
        local connects = box:sh(("curl -sSf -o /dev/null -w '%%{num_connects}' %s'/[1-5]'"):format(target))
        assert.equal("10000", connects)
      end)

      it("takes and gives large bodies whole", function()
        local sum = box:sh("head -c 20M /dev/urandom >big; sha256sum <big"):match "%x+"
        assert.equal(sum, box:got("-T big " .. target).sha256)
        assert.equal(sum, box:got("-T - <big " .. target).sha256)
        local expected = box:sh "yes 0123456789abcdef | tr -d '\\n' | head -c 30M | sha256sum"
        assert.equal(expected, box:sh(("curl -sSf %s/blocks/30 | sha256sum"):format(target)))
      end)

      it("streams events as they come", function()
        local command = "curl -sSN %s/events | { read first; curl -sS %s/release; echo $first; cat; }"
        assert.equal("data: first\n\ndata: second\n\n", box:sh(command:format(target, target)))
      end)

      it("passes on answers with no body, a body that is cut short, and a client's leaving", function()
        local statuses =
          { target .. "/status/204", target .. "/status/304", "-I " .. target, target .. "/status/500" }
        assert.equal("204 304 200 500", box:statuses(table.unpack(statuses)))
        local command = "set -o pipefail; curl -sSN %s/cut | { head -c4; curl -sS %s/release; cat; }"
        local cut = box:try(command:format(target, target))
        assert.equal("part", cut.stdout)
        assert.not_equal(0, cut.exitCode)
        local leaving <close> = box:start(("curl -s %s/wait & read; kill $!"):format(target))
        harness.eventually(function()
          return world:seen():find "GET /wait"
        end, "the request to arrive")
        leaving:write "\n"
        leaving:wait()
        harness.eventually(function()
          return world:seen():find "abandoned"
        end, "the server to see its client leave")
      end)
    end)
  end

  it("refuses a head past its limit", function()
    local function padded(size)
      return ('--http1.1 -H "x-padding: $(printf %%0%dd)" https://api.test'):format(size)
    end
    assert.equal("200 400", box:statuses(padded(8000), padded(100000)))
  end)

  it("serves many HTTP/2 streams at once, with trailers", function()
    local program = [[
      const session = require("http2").connect(process.argv[1]);
      const ask = () => new Promise((resolve) =>
        session.request({ ":path": "/trailers" }).on("trailers", resolve).resume());
      Promise.all(Array.from({ length: 90 }, ask)).then((all) => {
        console.log(all.filter((trailers) => trailers["grpc-status"] === "0").length);
        session.close();
      })]]
    assert.equal("90\n", box:ok("run", "--", "node", "-e", program, "https://api.test"))
    assert.equal("90\n", box:ok("run", "--", "node", "-e", program, "https://api.test:8443"))
  end)

  it("upgrades to a WebSocket, and leaves other protocols alone", function()
    local program = [[
      const headers = { upgrade: "websocket", connection: "upgrade" };
      require("https").get("https://api.test:8443", { headers }).on("upgrade", (_, socket, head) => {
        process.stdout.write(head);
        socket.end("\0frame");
        socket.pipe(process.stdout);
      })]]
    assert.equal(("Bearer %s\n\0frame"):format(SECRET), box:ok("run", "--", "node", "-e", program))
    assert.equal("220 ready\n", box:sh "head -1 </dev/tcp/api.test/25")
  end)

  it("has a strictly valid certificate, while a host with no rules shows its own", function()
    local issuers = box:sh [[
      for host in api.test b.test; do
        openssl s_client -connect $host:443 </dev/null 2>/dev/null | openssl x509 >$host.pem
        openssl x509 -noout -issuer <$host.pem
      done
      openssl verify -x509_strict -purpose sslserver -verify_hostname api.test \
        -attime $(($(date +%s) - 300)) api.test.pem]]
    assert.matches(
      "^issuer=CN ?= ?moonbox sandbox %x+\nissuer=CN ?= ?Test Root\napi.test.pem: OK\n$",
      issuers
    )
    box:sh "env -i curl -sSf https://api.test https://b.test"
    box:sh [[env -i python3 -c 'from urllib.request import urlopen; urlopen("https://api.test"); urlopen("https://b.test")']]
    box:sh [[node -e 'fetch("https://api.test").then(() => fetch("https://b.test"))']]
  end)

  it("keeps the secret from other hosts, plain HTTP, the sandbox, the state and the processes", function()
    assert.is_nil(box:got("https://b.test").headers.authorization)
    assert.is_nil(box:got("http://api.test").headers.authorization)
    assert.is_nil(box:got("-X TRACE https://api.test").headers.authorization)
    assert.equal(
      "403 403 000",
      box:statuses(
        "--http1.1 -H 'Host: b.test' https://api.test",
        "--http2 -H 'Host: b.test' https://api.test",
        "--connect-to ::api.test: https://b.test"
      )
    )
    checks.lacks(world:seen(), SECRET)
    checks.contains(box:logged({ port = 80, kind = "request" }).reason, "plainHttp")

    local quiet = world:box(POLICY:gsub("authorization", ('["x-key"] = %q, %%0'):format(SECRET)), box.env)
    quiet:sh "curl -sSf -o /dev/null https://api.test"
    checks.contains(world:seen(), SECRET)
    checks.lacks(quiet:sh "env; cat /proc/*/environ /proc/*/cmdline /run/moonbox/* 2>&1; true", SECRET)
    checks.lacks(quiet:sh "cat /run/moonbox/*", "PRIVATE KEY")
    checks.lacks(quiet:ok "inspect" .. quiet:ok("net", "log"), SECRET)
    local process = "/proc/" .. quiet:keeper()
    local found = moonbox.process.run {
      argv = { "grep", "-rlD", "skip", SECRET, quiet:folder(), process .. "/environ", process .. "/cmdline" },
    }
    assert.same({ 1, "" }, { found.exitCode, found.stdout })
  end)

  it("gets a secret over plain HTTP where its rule says so", function()
    local plain = world:box(POLICY:gsub("transform", "plainHttp = true, %0"), box.env)
    assert.equal("Bearer " .. SECRET, plain:got("http://api.test").headers.authorization)
  end)

  it("gets each caller's secret, and no request without one", function()
    box.env = { TOKEN = "rotated\n" }
    assert.equal("Bearer rotated", box:got("https://api.test").headers.authorization)
    local running = box:start "echo ready; read; curl -sS https://api.test"
    checks.readUntil(running, "ready\n")
    box.env = nil
    box:sh "true"
    running:write "\n"
    checks.contains(checks.readAll(running), "Bearer rotated")
    running:wait()
    box.env = { TOKEN = "detached" }
    local id =
      box:ok("run", "-d", "-c", "until rm go; do sleep 0.02; done; curl -sS https://api.test"):match "%d+"
    box.env = nil
    box:ok "ps"
    box:touch "go"
    checks.contains(box:ok("logs", "--follow", id), "Bearer detached")
    world:seen()
    checks.refused(box:try "curl -sf https://api.test", 22, "the secret TOKEN is not set")
    box.env = { TOKEN = "a\r\nx-more: b" }
    checks.refused(box:try "curl -sf https://api.test", 22, "line break")
    checks.lacks(world:seen(), "request")
  end)

  it("is verified before it gets anything", function()
    local doubting = world:box(POLICY:gsub("caFile = CA", ""), box.env)
    checks.refused(doubting:try "curl -sf https://api.test", 22, "certificate is not trusted")
    local misnamed = world:box(POLICY:gsub("api%.test", "c.test"), box.env)
    checks.refused(misnamed:try "curl -sf https://c.test", 22, "mismatch")
    checks.lacks(world:seen(), "request")
    doubting.env = { TOKEN = SECRET, SSL_CERT_FILE = world.ca }
    assert.equal("200", doubting:statuses "https://api.test")
  end)

  it("applies the first rule that matches, of the most specific pattern", function()
    local matching = world:box [[(function()
      local function mark(name, match) return { match = match, transform = { { headers = { ["x-rule"] = name } } } } end
      return { caFile = CA, allow = {
        ["*"] = { mark "any" },
        ["*.a.test"] = { mark "under" },
        ["x.a.test"] = {
          mark("v1", { method = { "GET", "PUT" }, path = { startsWith = "/v1/" } }),
          mark("query", { queryString = { { key = { exact = "q" }, value = { regex = "^a b$" } } } }),
          mark("header", { headers = { { key = { exact = "X-Want" }, value = { exact = "yes" } } } }),
        },
      } }
    end)()]]
    for arguments, expected in pairs {
      ["https://x.a.test/v1/a"] = "v1",
      ["-X POST https://x.a.test/v1/a"] = false,
      ["--path-as-is https://x.a.test/v1/%2e%2e/admin"] = false,
      ["'https://x.a.test/?q=1&q=a+b'"] = "query",
      ["-H 'x-want: yes' https://x.a.test/"] = "header",
      ["-H 'x-want: YES' https://x.a.test/"] = false,
      ["https://y.a.test/"] = "under",
      ["http://a.test/"] = "any",
      ["https://203.0.113.1/"] = "any",
    } do
      assert.equal(expected or nil, matching:got(arguments).headers["x-rule"], arguments)
    end
    matching:logged { kind = "request", path = "/v1/a", rule = "allow x.a.test, rule 1" }
  end)

  it("is forwarded to a URL, even if it does not exist", function()
    local forwarding =
      world:box '{ caFile = CA, allow = { ["missing.test"] = { { forwardURL = "https://b.test:8443/via/" } } } }'
    local got = forwarding:got "-d body -H 'vercel-forwarded-host: lie' 'https://missing.test/a?b'"
    assert.same({ "POST", "/via/a?b", 4, "b.test:8443" }, { got.method, got.url, got.size, got.headers.host })
    for name, value in pairs { host = "missing.test", scheme = "https", port = "443", path = "/a?b" } do
      assert.equal(value, got.headers["vercel-forwarded-" .. name])
    end
    assert.equal(
      "000 400",
      forwarding:statuses("https://b.test:8443", "--path-as-is https://missing.test/../x")
    )
  end)

  describe("and functions", function()
    local policy = [[{
      caFile = CA,
      allow = { "b.test", ["api.test"] = { { transform = { { headers = {
        authorization = moonbox.secret(function() moonbox.sleep(1); return os.getenv "TOKEN" end, "Made %s"),
      } } } } } },
      onRequest = function(request)
        assert(request.path ~= "/broken", "a bug")
        return request.method ~= "DELETE" and request.headers["x-no"] == nil and request.url:find "^https?://"
      end,
    }]]
    local probe = [[
      for arguments in https://b.test "-X DELETE https://b.test" "-H x-no:1 b.test" b.test/broken a.test; do
        curl -s -o /dev/null -w '%{http_code} ' $arguments
      done
      curl -s https://api.test | grep -o 'Made [a-z]*']]
    local expected, env = "200 403 403 403 000 Made now\n", { TOKEN = "now" }

    it("of a session's definition run with no caller there", function()
      local hooked = world:box(policy, env)
      local id = hooked:ok("run", "-d", "-c", "sleep 0.2; " .. probe):match "%d+"
      assert.equal(
        expected,
        world:cli({ "logs", "--follow", "--id", hooked:folder():match "[^/]*$", id }).stdout
      )
      assert.equal("200 403", hooked:statuses("-X put https://b.test", "-X delete https://b.test"))
      checks.contains(hooked:logged({ path = "/broken" }).reason, "a bug")
      checks.refused(hooked:try "exec 3<>/dev/tcp/b.test/7; echo text >&3; head -1 <&3", 1, "not HTTP")

      moonbox.fs.writeFile(hooked.file, world:source((policy:gsub("DELETE", "PUT"))))
      assert.equal("200 403", hooked:statuses("-X DELETE https://b.test", "-X PUT https://b.test"))
    end)

    it("run for a throwaway, and for a definition that is part of a script", function()
      assert.equal(
        expected,
        world:cli({ "run", "-f", world:box(policy).file, "-c", probe }, { env = env }).stdout
      )
      local source = world:source(policy):gsub("\nreturn moonbox", "\nlocal definition = moonbox")
      local use = ("local sandbox <close> = definition:createScoped(); io.write(sandbox:run(%q).stdout)"):format(
        probe
      )
      assert.equal(expected, world:script(source .. use, { env = env }))
    end)
  end)
end)
