local harness = require "spec.support.harness"
local serve = require "spec.support.serve"

describe("serve on other providers", function()
  local function start(provider)
    local env = {
      MOONBOX_API_KEY = serve.KEY,
      MOONBOX_ALLOW_UNENFORCED_EGRESS = "1",
      MOONBOX_PLUGIN_PATH = harness.root .. "/spec/support/plugins",
    }
    return serve.start { "--provider", provider, "--ready", "0", env = env }
  end

  for _, provider in ipairs { "local", "spawning", "bare" } do
    it("runs commands and moves files on " .. provider, function()
      local server <close> = start(provider)
      local box = server:create()
      assert.equal(200, (box:call("POST", "/files?path=d/in", "\0\255text")))
      assert.same({ stdout = "6\n", stderr = "", exitCode = 0 }, box:run "wc -c <d/in; cp d/in d/out")
      assert.equal("\0\255text", select(2, box:call("GET", "/files?path=d/out")))
      local _, listing = box:call("POST", "/filesystem.Filesystem/ListDir", { path = "d" })
      assert.same({ "in", "6" }, { listing.entries[1].name, listing.entries[1].size })
      server:restart()
      assert.equal("in\nout\n", box:run("ls d").stdout)
      server:ok("DELETE", box.path)
    end)
  end

  it("refuses by name what a plugin with no guest lacks", function()
    local server <close> = start "bare"
    local box = server:create()
    for _, path in ipairs { "/pause", "/snapshots", "/fork" } do
      local status, reply = server:call("POST", box.path .. path)
      assert.equal(501, status)
      assert.matches("provider bare lacks", reply.message)
    end
    assert.equal(501, (server:call("GET", box.path .. "/metrics")))
    assert.equal(501, (box:call("POST", "/filesystem.Filesystem/CreateWatcher", {})))
    assert.equal(501, (box:call("POST", "/files?path=f", "x", { ["X-Metadata-k"] = "v" })))
    assert.equal("ok\n", box:run("echo ok").stdout)
    server:ok("DELETE", box.path)
  end)
end)
