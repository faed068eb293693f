-- Needs the static guest.
local harness = require "spec.support.harness"
local images = require "spec.support.images"
local trees = require "spec.support.trees"

local sh = trees.sh

describe("a sandbox on an image", function()
  after_each(function()
    harness.ok { "gc" }
  end)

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
  end)

  it("tells an edit from a new file in a folder that is closed to the caller", function()
    local layer = { { "closed/", mode = "700" }, { "closed/old", "" } }
    local sandbox <close> = trees
      .define("native", {}, { image = images.over({ User = "app" }, layer) })
      :createScoped()
    sh(sandbox, "echo 1 > /closed/old; echo 2 > /closed/new", "root")
    assert.same({ "A /closed/new", "M /closed/old" }, trees.lines(sandbox, sandbox:diff()))
  end)

  it("lets the caller read what its guest notes", function()
    local layer = { { "bin/getent", require("moonbox").fs.readFile "/usr/bin/getent", mode = "755" } }
    local sandbox <close> = trees
      .define("native", {}, { image = images.over({ User = "app" }, layer) })
      :createScoped()
    assert.equal(2, sandbox:run("getent hosts nowhere.test").exitCode)
    assert.equal("nowhere.test", sandbox:networkLog()[1].host)
    sandbox:stop()
    assert.is_number(require("moonbox.expiry.activity").idleSince(sandbox._folder))
  end)
end)
