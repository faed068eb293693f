local checks = require "spec.support.checks"
local harness = require "spec.support.harness"
local moonbox = require "moonbox"

local HELLO, DATA, ITEM, GAP, DONE, FAIL, CLOSE, SPAWN = 0, 1, 2, 3, 4, 5, 8, 10
local fieldNumbers = {
  version = 0,
  code = 2,
  message = 3,
  job = 6,
  state = 20,
  exitCode = 21,
  path = 35,
  target = 36,
  name = 37,
  type = 38,
}

local function frame(kind, channel, payload)
  if type(payload) == "table" then
    local parts = {}
    for name, value in pairs(payload) do
      local bytes = math.type(value) and string.pack("<i8", value) or value
      parts[#parts + 1] = string.pack("<I2s4x", fieldNumbers[name], bytes)
    end
    payload = table.concat(parts)
  end
  return string.pack("<I4I4I2I2", #payload, channel, kind, 1) .. payload
end

local function readExactly(stream, size)
  local bytes = ""
  while #bytes < size do
    bytes = bytes .. assert(stream:read(size - #bytes))
  end
  return bytes
end

-- A sandbox whose guest calls `answer(send, channel, kind)` for each request.
local function mocked(answer, greeting)
  local function connect()
    local near, far = require("moonbox.core.stream").socketPair()
    local function send(bytes)
      far:write(bytes)
    end
    require("moonbox.tasks").spawn(function()
      local _ <close> = far
      send(greeting or frame(HELLO, 0, { version = require("moonbox.core.link").version }))
      while true do
        local size, channel, kind = string.unpack("<I4I4I2", readExactly(far, 12))
        readExactly(far, size)
        if kind > CLOSE and answer(send, channel, kind) == "hang up" then
          return
        end
      end
    end)
    return near
  end
  local name = harness.unique "mock"
  moonbox.registerProvider(name, function()
    return {
      capabilities = { edgeEgressEnforcement = true, backgroundProcesses = true, streamingExec = true },
      get = function()
        return { connect = connect }
      end,
      destroy = function() end,
    }
  end)
  return moonbox.defineSandbox({ backend = moonbox.backend(name, { startupTimeoutMs = 300 }) }):createScoped()
end

local function fails(code, body)
  local failure = harness.failure(require("moonbox.tasks").within, 20000, "in the spec", body)
  assert.equal(code, type(failure) == "table" and failure.code, tostring(failure))
  checks.lacks(failure.message, "in the spec")
  return failure
end

describe("a guest", function()
  local neighbour = moonbox.load(harness.definition "{}"):session "neighbour"
  after_each(function()
    assert.equal("fine\n", neighbour:run("echo fine").stdout)
  end)

  it("that keeps to the protocol is believed", function()
    local sandbox <close> = mocked(function(send, channel)
      local bytes = frame(ITEM, channel, { job = 1 })
        .. frame(DATA, channel, "hi")
        .. frame(DONE, channel, { exitCode = 3 })
      for byte in bytes:gmatch "." do
        send(byte)
        moonbox.sleep(0)
      end
    end)
    local result = sandbox:run "anything"
    assert.same({ "hi", 3 }, { result.stdout, result.exitCode })
  end)

  for name, case in pairs {
    ["prints a banner"] = { "Welcome to the machine\n", "unavailable" },
    ["speaks another version"] = { frame(HELLO, 0, { version = 999 }), "unavailable" },
    ["never greets"] = { "", "timeout" },
  } do
    it("that " .. name .. " fails the start", function()
      fails(case[2], function()
        mocked(error, case[1])
      end)
    end)
  end

  for name, reply in pairs {
    ["an oversized frame"] = function(channel)
      return string.pack("<I4I4I2I2", 0xFFFFFFFF, channel, DATA, 1)
    end,
    ["an unknown kind of frame"] = function(channel)
      return frame(999, channel, "")
    end,
    ["a request of its own"] = function(channel)
      return frame(SPAWN, channel, {})
    end,
    ["a second greeting"] = function(channel)
      return frame(HELLO, channel, {})
    end,
    ["a field longer than its frame"] = function(channel)
      return frame(DONE, channel, string.pack("<I2I4", fieldNumbers.message, 1000) .. "short")
    end,
    ["a number of the wrong size"] = function(channel)
      return frame(DONE, channel, { exitCode = "abc" })
    end,
    ["a NUL in a text"] = function(channel)
      return frame(FAIL, channel, { message = "a\0b" })
    end,
  } do
    it("that sends " .. name .. " fails the call", function()
      local sandbox <close> = mocked(function(send, channel, kind)
        send(
          kind == SPAWN and frame(ITEM, channel, { job = 1 }) .. reply(channel) or frame(DONE, channel, {})
        )
      end)
      fails("unavailable", function()
        sandbox:run "anything"
      end)
    end)
  end

  it("that hangs up inside a frame fails the call", function()
    local sandbox <close> = mocked(function(send, channel)
      send(frame(ITEM, channel, { job = 1 }) .. frame(DATA, channel, "cut short"):sub(1, -3))
      return "hang up"
    end)
    fails("not_running", function()
      sandbox:run "anything"
    end)
  end)

  it("that falls silent cannot outlast a command's timeout for long", function()
    local sandbox <close> = mocked(function(send, channel, kind)
      send(kind == SPAWN and frame(ITEM, channel, { job = 1 }) or "")
    end)
    fails("timeout", function()
      sandbox:run { command = "anything", timeoutMs = 1 }
    end)
  end)

  it("that ignores the window is cut off before it fills the host's memory", function()
    local sent, refused = 0, false
    local sandbox <close> = mocked(function(send, channel)
      send(frame(ITEM, channel, { job = 1 }))
      local flood = frame(DATA, channel, ("x"):rep(1 << 20))
      while sent < 200 and pcall(send, flood) do
        sent = sent + 1
      end
      refused = sent < 200
    end)
    local process = sandbox:spawn "anything"
    harness.eventually(function()
      return refused
    end)
    assert.is_true(sent < 16)
    fails("unavailable", function()
      checks.readAll(process)
    end)
  end)

  it("that lists without end is cut off before it fills the host's memory", function()
    local sent = 0
    local sandbox <close> = mocked(function(send, channel)
      while sent < 600 do
        sent = sent + 1
        send(frame(ITEM, channel, { name = sent .. ("x"):rep(1 << 20) }))
        moonbox.sleep(0)
      end
      send(frame(DONE, channel, {}))
    end)
    harness.failure(sandbox.listDir, sandbox, ".")
    assert.is_true(sent < 300)
  end)

  it("that marks a gap of no size fails the read", function()
    local sandbox <close> = mocked(function(send, channel)
      send(frame(ITEM, channel, { job = 1 }) .. frame(GAP, channel, {}))
    end)
    fails("unavailable", function()
      sandbox:spawn("anything"):read()
    end)
  end)

  it("cannot pass its failure off as a cancellation", function()
    local sandbox <close> = mocked(function(send, channel)
      send(frame(FAIL, channel, { code = "cancelled", message = "no" }))
    end)
    fails("io_failed", function()
      sandbox:stat "f"
    end)
  end)

  describe("that lists a folder for cp", function()
    local copy = require "moonbox.copy"

    local function copyOut(names)
      local requests = 0
      local sandbox <close> = mocked(function(send, channel)
        requests = requests + 1 -- the first asks what the source is, the second for its entries
        for _, name in ipairs(requests == 2 and names or {}) do
          send(frame(ITEM, channel, { name = name, type = "symlink", target = "x" }))
        end
        send(frame(DONE, channel, { type = "directory" }))
      end)
      local folder = harness.folder()
      local ok, failure = pcall(copy.run, copy.inSandbox(sandbox), "tree", copy.onHost(), folder .. "/out")
      return ok or failure.code, checks.shell("find . -type l", { cwd = folder }).stdout
    end

    it("is believed about ordinary names", function()
      assert.same({ true, "./out/a\n" }, { copyOut { "a" } })
    end)

    for _, names in ipairs { { "../escaped" }, { ".." }, { "." }, { "" }, { "a/b" }, { "a\0b" }, { "a", "a" } } do
      it(("writes nothing for %q"):format(table.concat(names, " and ")), function()
        assert.same({ "unavailable", "" }, { copyOut(names) })
      end)
    end
  end)
end)
