local docker = require "spec.support.docker"
local harness = require "spec.support.harness"
local moonbox = require "moonbox"

describe("the commands of a file, on docker,", function()
  it("serve onSession, a background process with no caller, and a restarted sandbox", function()
    local folder = harness.folder()
    local file = docker.definition(
      "",
      ([[commands = {
        shout = function(ctx) return ctx.stdin:upper() end,
        allowed = function() return { exitCode = moonbox.fs.stat(%q .. "/go") and 0 or 1 } end,
        deliver = function(ctx) moonbox.fs.writeFile(%q .. "/got", ctx.fs:readFile "greeting") end,
      },
      onSession = function(ctx) ctx.use():run "echo hello | shout >greeting" end]]):format(
        folder,
        folder
      )
    )
    local function run(command)
      return harness.ok { "run", "-f", file, "-s", "s", "-c", command }
    end
    run "(until allowed; do sleep 0.05; done; deliver) >/dev/null 2>&1 &"
    moonbox.fs.writeFile(folder .. "/go", "")
    harness.eventually(function()
      return moonbox.fs.readFile(folder .. "/got") == "HELLO\n"
    end)
    harness.ok { "stop", "-f", file, "-s", "s" }
    assert.equal("AGAIN\n", run "echo again | shout")
    harness.ok { "rm", "-f", file, "-s", "s" }
  end)
end)
