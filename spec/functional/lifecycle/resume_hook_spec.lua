local harness = require "spec.support.harness"
local moonbox = require "moonbox"

describe("onResume", function()
  -- The hook goes on until the host lets it, so the order of events is certain.
  local function stoppedSession()
    local folder = harness.folder()
    local file = harness.definition(([[{ onResume = function(ctx)
      moonbox.fs.writeFile("%s/began", "")
      while not moonbox.fs.stat "%s/go" do moonbox.sleep(5) end
      ctx.use():run "echo ready >> log"
    end }]]):format(folder, folder))
    harness.ok { "run", "-f", file, "-s", "s", "-c", "true" }
    harness.ok { "stop", "-f", file, "-s", "s" }
    local call = { "run", "-f", file, "-s", "s", "--", "cat", "log" }
    local first = harness.start(call)
    harness.eventually(function()
      return moonbox.fs.stat(folder .. "/began")
    end, "the hook to begin")
    return call, first, folder .. "/go"
  end

  it("is over before another caller's command runs", function()
    local call, first, go = stoppedSession()
    local second = harness.start(call)
    moonbox.sleep(200)
    moonbox.fs.writeFile(go, "")
    assert.same({ "ready\n", "ready\n" }, { second:read(), first:read() })
  end)

  it("runs again if its caller is killed", function()
    local call, first, go = stoppedSession()
    first:kill()
    first:wait()
    moonbox.fs.writeFile(go, "")
    assert.same({ "ready\n", "ready\n" }, { harness.ok(call), harness.ok(call) })
  end)
end)
