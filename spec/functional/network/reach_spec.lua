-- Which hosts and addresses a sandbox can reach, with no TLS opened.
local World = require "spec.support.network.world"
local checks = require "spec.support.checks"
local harness = require "spec.support.harness"

local UDP_ECHO = [[python3 -c '
import socket, sys
s = socket.socket(socket.AF_INET6 if ":" in sys.argv[1] else socket.AF_INET, socket.SOCK_DGRAM)
s.settimeout(float(sys.argv[2])); s.connect((sys.argv[1], 7))
for text in b"one", b"two" * 3000:
    s.send(text); assert s.recv(65000) == text' ]]

-- Sends its arguments as pieces, much further apart than the gateway waits for more. Then it closes its
-- side and prints all that comes.
local TALK = [[talk() { python3 -c '
import socket, sys, time
s = socket.create_connection((sys.argv[1], int(sys.argv[2])))
try:
    for index, piece in enumerate(sys.argv[3:]):
        time.sleep(index and 1.2)
        s.sendall(piece.encode().decode("unicode_escape").encode("latin1"))
    s.shutdown(socket.SHUT_WR)
    while chunk := s.recv(65536): sys.stdout.buffer.write(chunk)
except OSError: print("reset")' "$@"; }; ]]

describe("the network", function()
  local world
  setup(function()
    world = World.start()
  end)
  teardown(function()
    world:stop()
  end)
  before_each(function()
    world:seen()
  end)

  it("is closed by default, with no keeper, and run says how to open it", function()
    local refused = world:cli { "run", "--", "curl", "-sS", "http://a.test/" }
    checks.refused(refused, 6, "refused a.test", "--allow a.test")
    assert.equal("", world:seen())
    local allowed = world:cli { "run", "--allow", "A.test.", "--", "curl", "-sSf", "http://a.test/" }
    assert.same({ 0, "" }, { allowed.exitCode, allowed.stderr })

    local box = world:box "nil"
    assert.equal("000 000", box:statuses("http://a.test/", "http://203.0.113.1/"))
    assert.equal("deny-all", box:logged({ kind = "lookup", host = "a.test", decision = "refused" }).rule)
    assert.is_nil(box:keeper())
    assert.equal("", box:try("false").stderr)
  end)

  it("answers look-ups at once, and never passes a refused name on", function()
    local program = [[node -e '
      const dns = require("dns").promises;
      const ask = (name, type) => dns.resolve(name, type).then(String, (failure) => failure.code);
      Promise.all([["a.test", "A"], ["a.test", "AAAA"], ["a.test", "TXT"], ["b.test", "A"], ["b.test", "AAAA"],
        ["b.test", "TXT"], ["missing.test", "A"], ["localhost", "A"], ["localhost", "AAAA"],
      ].map((pair) => ask(...pair))).then((all) => console.log(all.join(" ").replace(/^198\S+/, "found")))']]
    local box = world:box '{ allow = { "a.test", "missing.test" } }'
    local refusals = ("ENOTFOUND "):rep(4) .. "127.0.0.1 ::1\n"
    assert.equal("found ENODATA hello " .. refusals, box:sh(program))
    local seen = world:seen()
    checks.contains(seen, "lookup a.test")
    checks.lacks(seen, "b.test")
    box:logged { kind = "lookup", host = "b.test", decision = "refused", rule = "allow" }
    assert.equal(("ENOTFOUND "):rep(3) .. refusals, world:box("{ allow = {} }"):sh(program))
  end)

  it("follows wildcards, ports and denials", function()
    local box = world:box '{ allow = { "*.a.test", "b.test:80" }, deny = { "no.a.test" } }'
    assert.equal(
      "200 200 200 000 000 000 000 000 000",
      box:statuses(
        "x.a.test",
        "y.x.a.test",
        "b.test",
        "a.test",
        "xa.test",
        "a.test.b.test",
        "no.a.test",
        "-k https://b.test",
        "203.0.113.1"
      )
    )
    box:logged { kind = "tcp", host = "x.a.test", port = 80, decision = "allowed", rule = "allow *.a.test" }
    checks.contains(box:ok("net", "log"), "refused", "b.test:443", "deny no.a.test")
    checks.refused(box:try "curl -s no.a.test", 6, "take no.a.test out of networkPolicy.deny")

    box = world:box '{ allow = { "*" }, deny = { "a.test:8443" } }'
    assert.equal(
      "200 200 000 000",
      box:statuses(
        "-k https://a.test",
        "-k https://b.test:8443",
        "-k https://a.test:8443",
        "-k --resolve a.test:8443:203.0.113.1 https://a.test:8443"
      )
    )
  end)

  it("carries any protocol, whoever speaks first, with no settings", function()
    local box = world:box '{ allow = { "a.test" } }'
    assert.equal("220 ready\n", box:sh "head -1 </dev/tcp/a.test/25")
    assert.equal("PING", box:sh "exec 3<>/dev/tcp/a.test/7; printf PING >&3; head -c4 <&3")
    assert.equal("a\0b\n", box:sh(TALK .. [[talk a.test 7 'a\0' 'b\n']]))
    local toTheEnd =
      [[exec 3<>/dev/tcp/a.test/80; printf 'GET /close HTTP/1.1\r\nHost: a.test\r\n\r\n' >&3; cat <&3]]
    assert.matches("Connection: close.*last$", box:sh(toTheEnd))
    local lateHttp2 = [[
      const socket = require("net").connect(82, "a.test", () => setTimeout(() => {
        const session = require("http2").connect("http://a.test", { createConnection: () => socket });
        session.request().on("response", (head) => (console.log(head[":status"]), session.destroy()));
      }, 100))]]
    assert.equal("200\n", box:ok("run", "--", "node", "-e", lateHttp2))
    local fetch = [[fetch("http://a.test/").then((response) => console.log(response.status))]]
    assert.equal("200\n", box:ok("run", "--", "env", "-i", "node", "-e", fetch))
    local sums = box:sh [[
      head -c 30M /dev/urandom >big; sha256sum <big
      python3 -c '
import shutil, socket, sys, threading
s = socket.create_connection(("a.test", 7))
threading.Thread(target=lambda: (s.sendall(b"\0" + open("big", "rb").read()), s.shutdown(1))).start()
s.recv(1); shutil.copyfileobj(s.makefile("rb"), sys.stdout.buffer)' | sha256sum]]
    assert.equal(sums:match "^.-\n", sums:match "\n(.*)")
    checks.contains(box:sh "curl -skv https://a.test 2>&1", "CN=Test Root")
  end)

  it("lets no allowed name lead to another host", function()
    local box = world:box '{ allow = { "a.test" } }'
    assert.equal(
      "200 200 403 403 403 000",
      box:statuses(
        "-H 'Host: A.TEST.:80' a.test",
        "--http2-prior-knowledge a.test:82",
        "-H 'Host: b.test' a.test",
        "--http2-prior-knowledge -H 'Host: b.test' a.test:82",
        "-x a.test:80 http://b.test/",
        "-k --connect-to ::a.test: https://b.test"
      )
    )
    box:logged { kind = "tcp", host = "b.test", decision = "refused", rule = "name" }
    local own, other = [[GET / HTTP/1.1\r\nHost: a.test\r\n]], [[GET / HTTP/1.1\r\nHost: b.test\r\n\r\n]]
    for request, answer in pairs {
      [("'%s\\r\\n%s'"):format(own, other)] = "200 OK.*403",
      [("'%sHost: b.test\\r\\n\\r\\n'"):format(own)] = "400",
      [("'\\r\\n%s'"):format(other)] = "403",
      [("G '%s'"):format(other:sub(2))] = "reset",
      [("'%sUpgrade: h2c\\r\\nConnection: Upgrade\\r\\n\\r\\n%s'"):format(own, other)] = "200 OK.*403",
      [ [['CONNECT b.test:80 HTTP/1.1\r\nHost: a.test\r\n\r\n']] ] = "403",
    } do
      assert.matches(answer, box:sh(TALK .. "talk a.test 80 " .. request))
    end
    checks.lacks(world:seen(), "b.test")

    local splitHello = [[python3 -c '
import socket, ssl
for name in "a.test", "b.test":
    hello = ssl.MemoryBIO()
    try: ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).wrap_bio(ssl.MemoryBIO(), hello, server_hostname=name).do_handshake()
    except ssl.SSLWantReadError: message = hello.read()[5:]
    s = socket.create_connection(("a.test", 443))
    for start in range(0, len(message), 100):
        piece = message[start:start + 100]
        s.sendall(bytes([22, 3, 1, 0, len(piece)]) + piece)
    try: print(s.recv(1)[0])
    except ConnectionResetError: print("reset")']]
    assert.equal("22\nreset\n", box:sh(splitHello))
  end)

  it("keeps private addresses and the host's own closed, unless the policy names them", function()
    local targets = { "private.test", "link.test", "own.test", "loop.test", "10.2.0.5", "198.51.100.7" }
    local open = world:box '"allow-all"'
    assert.equal(("000 "):rep(5) .. "000", open:statuses(table.unpack(targets)))
    assert.equal("200 200 200", open:statuses("b.test", "203.0.113.1", "[2001:db8::1]"))
    checks.refused(
      open:try "curl -s private.test || exit 1",
      1,
      "10.2.0.5 is a private address",
      "subnets.allow"
    )
    checks.lacks(world:seen(), "request private.test")

    local box = world:box [[{
      allow = { "private.test", "db.test:80" }, hosts = { ["DB.test"] = "127.0.0.1" },
      subnets = { allow = { "10.2.0.0/16" }, deny = { "10.2.9.0/24" } },
    }]]
    assert.equal(
      "200 200 200 000 000 000",
      box:statuses("private.test", "10.2.0.5", "db.test", "10.2.9.1", "-k https://db.test", "b.test")
    )
    assert.equal("subnets.deny 10.2.9.0/24", box:logged({ host = "10.2.9.1" }).rule)
    checks.lacks(world:seen(), "lookup db.test")
  end)

  it("carries UDP under allow-all and subnets, and to a named port", function()
    local open = world:box '"allow-all"'
    open:sh(("%s 203.0.113.1 20 && %s b.test 20 && %s 2001:db8::1 20"):format(UDP_ECHO, UDP_ECHO, UDP_ECHO))
    local box = world:box '{ allow = { "a.test", "b.test:7" }, subnets = { allow = { "10.2.0.0/16" } } }'
    box:sh(("%s 10.2.0.5 20 && %s b.test 20"):format(UDP_ECHO, UDP_ECHO))
    -- A refused datagram gets no answer, so only the log tells when the gateway has seen it.
    local function refusal(sender, host)
      local running <close> = sender:start(("%s %s 0.3 || { read; exit 1; }"):format(UDP_ECHO, host))
      sender:logged { kind = "udp", host = host, decision = "refused" }
      running:write "\n"
      return { stderr = checks.readAll(running.stderr), exitCode = running:wait().exitCode }
    end
    checks.refused(refusal(box, "a.test"), 1, "--allow a.test:7")
    checks.refused(refusal(open, "10.2.0.5"), 1, "private address")
  end)

  it("adds the hosts of --allow and the environment, but not over a denial", function()
    local env = { MOONBOX_EGRESS_ALLOWLIST = " a.test , b.test" }
    assert.equal("200 000", world:box('{ deny = { "b.test" } }', env):statuses("a.test", "b.test"))
    checks.refused(world:box('"deny-all"', env):try "curl -s a.test", 6, 'change the policy from "deny-all"')
    local box = world:box "nil"
    box:ok("run", "--allow", "a.test", "--", "true")
    box:ok("run", "--allow", "b.test", "--", "curl", "-sSf", "a.test", "b.test")
    assert.equal("200 000", box:statuses("a.test", "b.test"))
    checks.refused(harness.cli { "run", "--allow", "https://a.test/", "--", "true" }, 125, "no scheme")
  end)

  it("goes through the host's proxy", function()
    local address = "http://me:p%40ss@127.0.0.1:3128"
    local env = { http_proxy = address, HTTPS_PROXY = address, no_proxy = "localhost,.b.test" }
    local box = world:box('{ allow = { "*.test" } }', env)
    assert.equal(
      "200 200 200 000",
      box:statuses("missing.test/x", "-k https://missing.test", "b.test", "private.test")
    )
    assert.equal("220 ready\n", box:sh "head -1 </dev/tcp/a.test/25")
    local seen = world:seen()
    checks.contains(
      seen,
      "proxy GET http://missing.test/x",
      "proxy CONNECT missing.test:443",
      "request b.test"
    )
    checks.lacks(seen, "proxy GET http://b.test")
    checks.lacks(box:sh "env", ":3128")
    box.env = { https_proxy = "127.0.0.1:3128" }
    checks.refused(box:try "curl -sk https://a.test || exit 1", 1, "the proxy answered 407")
    box.env = { http_proxy = address, https_proxy = "socks5://127.0.0.1:3128" }
    checks.refused(box:try "curl -sk https://a.test || exit 1", 1, "https_proxy is no http:// URL")
  end)

  it("loses none of 1,000 connections at once", function()
    local box = world:box '{ allow = { "a.test" } }'
    local program = [[ulimit -n 2048; python3 -c '
import socket
address = socket.gethostbyname("a.test")
all = [socket.create_connection((address, 7)) for _ in range(1000)]
for index, s in enumerate(all): s.sendall(b"%5d\n" % index)
print(sum(s.recv(6) == b"%5d\n" % index for index, s in enumerate(all)))']]
    assert.equal("1000\n", box:sh(program))
  end)
end)
