-- Needs the static guest.
local harness = require "spec.support.harness"
local images = require "spec.support.images"
local moonbox = require "moonbox"

teardown(function()
  harness.ok { "gc" } -- only moonbox can remove a layer that subordinate ids own
end)

describe("a sandbox's users", function()
  it("are those of its files at the time of each request", function()
    local backend = moonbox.backend("native", { image = images.over() })
    local sandbox <close> = moonbox.defineSandbox({ backend = backend }):createScoped()
    local function home()
      return sandbox:run({ command = 'printf %s "$HOME"', user = "root" }).stdout
    end
    assert.equal("/root", home())
    -- In place and with one size, so that only the time of the change tells them apart.
    for _, step in ipairs { { "/aa", 0 }, { "/bb", 0 }, { "/cc", 1100 }, { "/dd", 0 }, { "/ee", 0 } } do
      local folder, restMs = table.unpack(step)
      sandbox:run(("echo root:x:0:0::%s:/bin/sh >/etc/passwd"):format(folder))
      moonbox.sleep(restMs)
      assert.same({ folder, folder }, { home(), home() })
    end
  end)
end)
