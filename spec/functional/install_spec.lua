local harness = require "spec.support.harness"
local moonbox = require "moonbox"

describe("cmake --install", function()
  it("gives a moonbox that can be moved and needs neither the checkout nor the build", function()
    local build = harness.program:match "^(.*)/bin/moonbox$"
    if not moonbox.fs.stat(build .. "/cmake_install.cmake") then
      pending "only as root or as the checkout's owner: this pass has a copy of the programs, not their build"
    elseif harness.isSanitized then
      pending "not under the sanitizers, whose debugging information names the sources"
    end
    local folder = harness.folder {
      ["check.lua"] = [[
        local moonbox = require "moonbox"
        for _, entry in ipairs(moonbox.fs.listDir(require("moonbox.paths").installed ".")) do
          if entry.name:find "%.so$" then
            require("moonbox.extension." .. entry.name:sub(1, -4))
            print(entry.name)
          end
        end
      ]],
    }
    local function run(...)
      local result = moonbox.process.run { argv = { ... }, cwd = folder }
      assert.equal(0, result.exitCode, result.stderr)
      return result.stdout
    end
    run("cmake", "--install", build, "--prefix", folder .. "/first")
    run("mv", "first", "moved here")
    local found = moonbox.process.run { argv = { "grep", "-rlF", harness.root .. "/", folder } }
    assert.same({ 1, "" }, { found.exitCode, found.stdout })

    run("ln", "-s", "moved here/bin/moonbox", "link")
    assert.equal("hi\n", run("./link", "run", "-c", "echo hi"))
    assert.equal(
      run("sh", "-c", 'cd "$0"/libexec/moonbox && LC_ALL=C ls *.so', build),
      run("./link", "script", "check.lua")
    )
    -- The control: it was the installed guest that ran.
    run("rm", "moved here/libexec/moonbox/moonbox-guest")
    assert.equal(125, moonbox.process.run({ argv = { "./link", "run", "-c", ":" }, cwd = folder }).exitCode)
  end)
end)
