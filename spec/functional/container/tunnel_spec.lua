-- The way to a guest in a container, with processes of the host standing in for the engine's.
local checks = require "spec.support.checks"
local extension = require "moonbox.extension.tunnel"
local harness = require "spec.support.harness"
local moonbox = require "moonbox"
local sockets = require "moonbox.core.socket"
local streams = require "moonbox.core.stream"

local READY, OPEN, DATA, CREDIT, DIVERT = 0, 1, 2, 3, 6

local function frame(kind, channel, payload)
  return ("<I4I4I2I2"):pack(#payload, channel, kind, 0) .. payload
end

local function readAll(stream)
  local chunks = {}
  for chunk in stream:chunks() do
    chunks[#chunks + 1] = chunk
  end
  return table.concat(chunks)
end

local function dial(address, role)
  local near, far <close> = streams.socketPair()
  local process = require("moonbox.core.child").spawn {
    argv = { moonbox.guestPath, "--tunnel=" .. address, role and "--role=" .. role },
    streams = { far, far, streams.standard(2) },
  }
  local tunnel = extension.new(near)
  assert.equal(extension.version, tunnel:greet())
  return tunnel, process
end

local function strand(tunnel)
  local near, far = streams.socketPair()
  tunnel:carry(far)
  return near
end

describe("a tunnel", function()
  it("carries each connection whole, while another is stalled", function()
    local folder = harness.folder()
    local listener <close> = sockets.listen(folder, "s")
    local tunnel <close>, process = dial(folder .. "/s")
    local stalled <close> = strand(tunnel)
    local _ <close> = sockets.accept(listener)
    local flood <close> = require("moonbox.tasks").spawn(function()
      stalled:write(("x"):rep(8 << 20))
    end)
    math.randomseed(7)
    local trials = {}
    for index = 1, 12 do
      local near = strand(tunnel)
      local ends = { near, sockets.accept(listener) }
      local from, to = ends[index % 2 + 1], ends[2 - index % 2]
      local bytes = ("<j"):pack(math.random(0)):sub(2):rep(math.random(0, 1 << math.random(1, 19)))
      trials[#trials + 1] = function()
        from:write(bytes)
        from:close()
      end
      trials[#trials + 1] = function()
        assert.is_true(bytes == readAll(to))
        to:close()
      end
    end
    moonbox.all(trials)
    assert.is_false(flood.done)
    tunnel:close()
    assert.equal(0, process:wait().exitCode)
  end)

  it("leads to a guest, which with --one-caller ends with the tunnel", function()
    local folder = harness.folder()
    local guest = moonbox.process.spawn {
      argv = {
        moonbox.guestPath,
        "--listen=" .. folder .. "/s",
        "--one-caller",
        "--jobs=" .. folder .. "/a/jobs",
      },
    }
    local tunnel = dial(folder .. "/s")
    local transport = require "moonbox.transport"
    local link <close> = transport.greet(strand(tunnel))
    assert.equal(
      "directory",
      transport.expect(link:open("stat", { path = folder .. "/a/jobs" }), "done").type
    )
    tunnel:close()
    assert.equal(0, guest:wait().exitCode)
  end)

  it("ends the earlier one of its role, and no other", function()
    local role = harness.folder() .. "/role"
    local earlier <close> = dial("@unused", role)
    local other <close> = dial("@unused", role .. "2")
    local later <close> = dial("@unused", role)
    earlier:wait()
    assert.is_true(other:isOpen() and later:isOpen())
  end)

  it("connects to a port, or says that nothing listens there", function()
    local tunnel <close> = dial "@unused"
    local listener, port = require("moonbox.extension.gateway").listenOnLoopback(0)
    local toPort = require("moonbox.container.tunnels").toPort
    local reached <close> = toPort(tunnel, port)
    local served = sockets.accept(listener)
    served:write "hello"
    served:close()
    assert.equal("hello", readAll(reached))
    listener:close()
    checks.contains(harness.failure(toPort, tunnel, port).message, "nothing in the sandbox listens")
  end)

  for name, bytes in pairs {
    ["a connection that was not asked for"] = frame(OPEN, 2, ("\0"):rep(20)),
    ["more data than the window"] = frame(DATA, 1, ("x"):rep((1 << 20) + 1)),
    ["credit that was not used"] = frame(CREDIT, 1, ("<I4"):pack(1)),
    ["an answer to no question"] = frame(DIVERT, 0, ""),
    ["an unknown frame"] = frame(99, 0, ""),
    ["text in the place of frames"] = "OCI runtime exec failed",
  } do
    it("ends when the container sends " .. name, function()
      local near, far <close> = streams.socketPair()
      local tunnel <close> = extension.new(near)
      local caller <close> = strand(tunnel)
      far:write(frame(READY, 1, "") .. frame(DATA, 1, "fine"))
      assert.equal("fine", caller:read())
      pcall(far.write, far, bytes)
      tunnel:wait()
      assert.equal("not_running", harness.failure(strand, tunnel).code)
    end)
  end
end)
