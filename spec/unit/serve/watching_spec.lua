local checks = require "spec.support.checks"
local harness = require "spec.support.harness"
local moonbox = require "moonbox"

-- A made-up sandbox reports the events, since the kernel drops some of a real burst of this size.
local POLL = [[
  local moonbox = require "moonbox"
  local left, isClosed = tonumber(arg[1]), false
  local channel = setmetatable({}, { __close = function() isClosed = true end })
  function channel.receive()
    left = left - 1
    return left >= 0 and "item" or "done", { name = "file" .. left, type = "create" }
  end
  require("moonbox.transport").begin = function() return channel end
  require("moonbox.serve.connect").unary = function(_, call) return call end
  require("moonbox.serve.accounts").resolve = function(_, path) return path end
  require("moonbox.serve.filesystem").fields = function() end

  local watching, request = require "moonbox.serve.watching", { lease = { watchers = {} } }
  local watcher = watching.create(request, { path = "/" })
  while not isClosed do
    moonbox.sleep(1)
  end
  print(#watching.poll(request, watcher).events, select(2, pcall(watching.poll, request, watcher)).message)]]

describe("a watcher of serve that is not polled", function()
  it("keeps 100,000 events, and after those says why it has stopped", function()
    local script = harness.folder { ["poll.lua"] = POLL } .. "/poll.lua"
    local function poll(events)
      local result =
        moonbox.process.run { argv = checks.capped(64, { harness.program, "script", script, events }) }
      return result.stdout .. result.stderr
    end
    assert.equal("100000\tnil\n", poll "100000")
    assert.equal("100000\tthe watcher stopped at 100000 unread events\n", poll "100000000")
  end)
end)
