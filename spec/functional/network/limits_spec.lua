-- The gateway's limits, with the keeper under a cap on memory.
local World = require "spec.support.network.world"
local checks = require "spec.support.checks"
local harness = require "spec.support.harness"

local POLICY = '{ allow = { "a.test:7", "203.0.113.1:7", ["b.test"] = { { transform = {} } } }, caFile = CA }'

local PRELUDE = [[
import resource, select, socket
resource.setrlimit(resource.RLIMIT_NOFILE, (4200, 4200))
def asking(address, text):
    connection = socket.create_connection(address)
    connection.sendall(text)
    return connection
def fill(address, text, count):
    held = []
    while len(held) < count:
        batch = [asking(address, text) for _ in range(128)]
        assert all(connection.recv(1000) for connection in batch)
        held += batch
    return held
def show_wait(held, last):
    poll = select.poll()
    poll.register(last, select.POLLIN)
    print("answered" if poll.poll(300) else "waits", end=" ")
    held.pop().close()
    print(last.recv(12).decode())
]]

describe("the gateway", function()
  local world
  setup(function()
    world = World.start()
  end)
  teardown(function()
    world:stop()
  end)

  local function python(program, afterwards)
    local box = world:box(POLICY)
    local arguments = box:arguments("run", "--", "python3", "-c", PRELUDE .. program)
    local result = world:run(checks.capped(128, { harness.program, table.unpack(arguments) }))
    local later = afterwards and afterwards()
    box:ok "rm"
    assert.equal(0, result.exitCode, result.stderr)
    return result.stdout, later
  end

  it("carries 4,096 connections, and the next once one has closed", function()
    local printed = python [[
echo = socket.gethostbyname("a.test"), 7
show_wait(fill(echo, b"hello\n", 4096), asking(echo, b"last"))]]
    assert.equal("waits last\n", printed)
  end)

  it("has 2,048 requests under way, and the next once one has ended", function()
    local printed = python [[
web, request = (socket.gethostbyname("b.test"), 80), b"GET /events HTTP/1.1\r\nHost: b.test\r\n\r\n"
show_wait(fill(web, request, 2048), asking(web, request))]]
    assert.equal("waits HTTP/1.1 200\n", printed)
  end)

  it("keeps the 1,024 UDP flows that were used last, and takes up a dropped one again", function()
    local program = [[
flows = [socket.socket(type=socket.SOCK_DGRAM) for _ in range(1100)]
for flow in flows + flows[:1]:
    flow.sendto(b"x", ("203.0.113.1", 7))
    print(flow.recv(9).decode(), end="")]]
    local printed, open = python(program, function()
      return world:run({ "ss", "--udp", "--numeric", "--no-header", "dport", "7" }).stdout
    end)
    assert.equal(("x"):rep(1101), printed)
    assert.equal(1024, select(2, open:gsub("\n", "")))
  end)

  it("refuses a head of over 64 KiB, of a request or of a response", function()
    local printed = python [[
for page, padding in (b"padded/60000", 60000), (b"padded/0", 70000), (b"padded/70000", 0):
    request = b"GET /%s HTTP/1.1\r\nHost: b.test\r\nX-Padding: %s\r\n\r\n" % (page, b"x" * padding)
    print(asking(("b.test", 80), request).recv(12)[9:].decode(), end=" ")]]
    assert.equal("200 400 502 ", printed)
  end)
end)
