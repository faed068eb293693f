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
end)
