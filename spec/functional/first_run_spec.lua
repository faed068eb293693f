local checks = require "spec.support.checks"
local harness = require "spec.support.harness"
local moonbox = require "moonbox"

describe("the first example", function()
  local file = harness.root .. "/examples/hello/sandbox.lua"

  it("keeps a session's files between calls", function()
    local write = "echo hi > hello.txt; cat hello.txt"
    assert.equal("hi\n", harness.ok { "run", "-f", file, "-s", "demo", "-c", write })
    assert.equal("hi\n", harness.ok { "run", "-f", file, "-s", "demo", "--", "cat", "hello.txt" })
    assert.equal(1, harness.cli({ "run", "-f", file, "-s", "other", "--", "cat", "hello.txt" }).exitCode)
  end)

  it("gives Lua the same session as the command line", function()
    harness.ok { "run", "-f", file, "-s", "shared", "-c", "echo $GREETING > greeting" }
    assert.equal("hello\n", moonbox.load(file):session("shared"):readFile "greeting")
  end)

  it("says where a session is when its -f is left out", function()
    harness.ok { "run", "-f", file, "-s", "mislaid", "-c", "true" }
    for _, verb in ipairs { "ps", "rm" } do
      checks.contains(harness.cli({ verb, "-s", "mislaid" }).stderr, file, "add -f")
      checks.lacks(harness.cli({ verb, "-s", "never-made" }).stderr, "add -f")
    end
    harness.ok { "ps", "-f", file, "-s", "mislaid" }
  end)
end)

describe("a try of a provider that is not there", function()
  for _, provider in ipairs { "docker", "kubernetes" } do
    it("leaves nothing for ls and gc to complain of: " .. provider, function()
      local folder = harness.folder { kubeconfig = "" }
      local env = {
        MOONBOX_HOME = folder .. "/state",
        DOCKER_HOST = "unix://" .. folder .. "/absent",
        KUBECONFIG = folder .. "/kubeconfig",
      }
      assert.equal(125, harness.cli({ "run", "--provider", provider, "true" }, { env = env }).exitCode)
      for _, verb in ipairs { "ls", "gc" } do
        local result = harness.cli({ verb }, { env = env })
        assert.same({ 0, "" }, { result.exitCode, result.stderr })
      end
      assert.equal(1, harness.cli({ "ls", "--provider", provider }, { env = env }).exitCode)
    end)
  end
end)
