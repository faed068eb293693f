local moonbox = require "moonbox"
local tasks = require "moonbox.tasks"

describe("serve's listener", function()
  it("closes a connection on which nothing moves, but not one that waits for it", function()
    local IDLE_SECONDS = 2
    local listener <close> = require("moonbox.extension.server").listen("127.0.0.1", "0", 8, IDLE_SECONDS)
    local waiting <close> = tasks.spawn(function()
      return moonbox.http.request { url = ("http://127.0.0.1:%d/"):format(listener:port()) }
    end)
    local request = listener:accept()
    local silent = ("exec 3<>/dev/tcp/127.0.0.1/%d && cat <&3"):format(listener:port())
    assert.equal(0, moonbox.process.run({ argv = { "bash", "-c", silent }, timeoutMs = 60000 }).exitCode)
    request.exchange:respond(200, {}, "late")
    assert.equal("late", waiting:join().body)
  end)
end)
