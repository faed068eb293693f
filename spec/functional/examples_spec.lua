-- What the examples promise. manual_blocks_spec.lua runs the commands of their README.
local checks = require "spec.support.checks"
local harness = require "spec.support.harness"
local internet = require "spec.support.manual.internet"
local moonbox = require "moonbox"

local EXAMPLES = harness.root .. "/examples/"

describe("the example", function()
  local world
  lazy_setup(function()
    world = internet.start()
  end)
  lazy_teardown(function()
    world:stop()
  end)

  it("in each folder is listed, and is run by a spec", function()
    local listing = moonbox.fs.readFile(EXAMPLES .. "README.md")
    for _, entry in ipairs(moonbox.fs.listDir(EXAMPLES)) do
      if entry.type == "directory" then
        checks.contains(listing, ("[`%s`]"):format(entry.name))
        local argv =
          { "grep", "-rqE", ('(examples/|EXAMPLES .. ")%s'):format(entry.name), harness.root .. "/spec" }
        assert.equal(0, moonbox.process.run({ argv = argv }).exitCode, entry.name)
      end
    end
  end)

  it("for an untrusted repository opens the registry to the installation alone", function()
    local script, url = EXAMPLES .. "untrusted-repository/test.lua", "https://github.com/example/widget.git"
    local install = "make deps && ! curl -s https://github.com && printf '\\033[2Jinstalled'"
    local result = world:cli { "script", script, url, install, "make deps" }
    assert.equal("refused: github.com\nrefused: packages.npmjs.org\nfailed\n", result.stdout, result.stderr)
    checks.refused(result, 1, "installed")
    checks.lacks(result.stderr, "\27")
    assert.equal(1, select(2, world:seen():gsub("GET packages.npmjs.org", "")))
    assert.same({}, checks.list())
  end)

  it("of an agent on GitHub uses the token for one repository, and never shows it", function()
    local token, login = "github_pat_yours", "eC1hY2Nlc3MtdG9rZW46Z2l0aHViX3BhdF95b3Vycw=="
    local agent = [[
      api() { curl -s -o /dev/null -w '%{http_code} ' -X "$1" "https://api.github.com/repos/example/$2"; }
      git commit -q --allow-empty -m Work && git push -q origin HEAD:work
      api POST private/pulls; api GET private/issues
      api DELETE private/git/refs/heads/main; api GET other/issues; api GET private-too/issues
      git ls-remote https://github.com/example/other.git 2>/dev/null || echo closed
      cat /proc/[0-9]*/environ .git/config /run/moonbox/*.pem >&2; true
    ]]
    local result = world:cli(
      { "run", "-f", EXAMPLES .. "github-agent/sandbox.lua", "-c", agent },
      { env = { GITHUB_REPOSITORY = "example/private", GITHUB_TOKEN = token, GITHUB_LOGIN = login } }
    )
    assert.equal("200 200 401 401 401 closed\n", result.stdout, result.stderr)
    assert.is_table(moonbox.fs.stat(world.folder .. "/example/private.git/refs/heads/work"))
    checks.contains(result.stderr, "GITHUB_REPOSITORY=example/private")
    checks.lacks(result.stderr, token)
    checks.lacks(result.stderr, login)
  end)

  describe("of three fixes", function()
    local function best(...)
      local folder = harness.folder { answer = "41\n" }
      local result = harness.cli {
        "script",
        EXAMPLES .. "three-fixes/best.lua",
        folder,
        "touch log; grep -q 42 answer",
        ...,
      }
      assert.equal("41\n", moonbox.fs.readFile(folder .. "/answer"))
      assert.same({}, checks.list())
      return result
    end

    it("keeps the smallest that passes, without what the tests wrote", function()
      local result = best("echo 42 is the answer >answer", "echo 42 >answer", "echo 4 >answer")
      assert.equal(0, result.exitCode, result.stderr)
      assert.matches("^diff %-%-git a/answer .*\n%-41\n%+42\n$", result.stdout)
    end)

    it("keeps none where each fails", function()
      local result = best("echo 42 >answer; false")
      assert.same({ 1, "" }, { result.exitCode, result.stdout })
    end)
  end)
end)
