-- Needs the static guest.
local harness = require "spec.support.harness"
local images = require "spec.support.images"
local trees = require "spec.support.trees"

local sh = trees.sh

describe("a sandbox on an image", function()
  it("keeps its root through a template, a snapshot and a fork, and the snapshot keeps the image", function()
    local definition = trees.define("native", {
      workspace = harness.folder { seed = "seed\n" },
      bootstrap = function(ctx)
        sh(ctx.use(), "echo built > /etc/built; rm /etc/early", "root")
      end,
    }, {
      image = images.over(
        { User = "app" },
        { { "etc/early", "" }, { "etc/late", "" }, { "etc/edited", "" } }
      ),
    })
    local sandbox = definition:create()
    assert.equal("500\nbuilt\n", sh(sandbox, "echo more >> seed; stat -c %u seed; cat /etc/built"))
    sh(sandbox, "rm /etc/late; echo 1 > /etc/edited; echo 2 > /etc/new", "root")
    if images.hasManyIds then
      sh(sandbox, "chown 1234:56 /etc/new", "root")
    end
    assert.same(
      { "M /etc/edited", "D /etc/late", "A /etc/new", "M seed" },
      trees.lines(sandbox, sandbox:diff())
    )

    local describe = "ls /etc; stat -c %u:%g /etc/new seed; cat seed"
    local expected, snapshot, fork = sh(sandbox, describe), sandbox:snapshot(), sandbox:fork()
    sh(sandbox, "rm /etc/new /etc/built", "root")
    sandbox:restore(snapshot)
    for _, copy in ipairs { sandbox, fork } do
      assert.equal(expected, sh(copy, describe))
      copy:destroy()
    end
    harness.ok { "gc" }
    require("moonbox.core.fs").remove(definition.options.image:match ":(.*)")
    local late = definition:create { snapshot = snapshot }
    assert.equal(expected, sh(late, describe))
    late:destroy()
    definition:deleteSnapshot(snapshot)
    harness.ok { "gc" }
  end)
end)
