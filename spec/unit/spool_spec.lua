-- moonbox.hosted.spool on a service that is this machine's shell, with the tools of BusyBox.
local Spool = require "moonbox.hosted.spool"
local harness = require "spec.support.harness"
local moonbox = require "moonbox"

describe("moonbox.hosted.spool", function()
  local tools = harness.folder()
  assert.equal(0, moonbox.process.run({ command = "busybox --install -s .", cwd = tools }).exitCode)

  local function exec(command, stdin, answerBytes)
    local spool = Spool.new {
      run = function(text, options)
        local env = require("moonbox.tables").copy(options.env or {}, { PATH = tools })
        local argv = { "/bin/sh", "-c", (text:gsub("^/bin/sh", "sh")) }
        return moonbox.process.run({ argv = argv, env = env }).stdout:sub(-answerBytes)
      end,
      writeFile = moonbox.fs.writeFile,
      answerBytes = answerBytes,
    }
    local seen = { stdout = "", stderr = "" }
    local function onOutput(chunk, stream)
      seen[stream] = seen[stream] .. chunk
    end
    seen.exitCode = spool:exec(command, { cwd = "/", env = {}, stdin = stdin, onOutput = onOutput }).exitCode
    return seen
  end

  it("gives every byte, wherever its answers are cut", function()
    math.randomseed(8)
    for _ = 1, 12 do
      local bytes = ("x"):rep(math.random(0, 1500)):gsub(".", function()
        return string.char(math.random(3) == 1 and 30 or math.random(0, 255))
      end)
      local code = math.random(0, 255)
      local seen = exec("tee /dev/stderr; exit " .. code, bytes, math.random(1000, 3000))
      assert.same({ stdout = bytes, stderr = bytes, exitCode = code }, seen)
    end
  end)

  it("goes on past many reads, and ends with the command whatever that leaves running", function()
    local seen = exec("sleep 1 & for n in $(seq 150); do echo; usleep 1000; done", nil, 65536)
    assert.same({ stdout = ("\n"):rep(150), stderr = "", exitCode = 0 }, seen)
  end)
end)
