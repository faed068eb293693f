local moonbox = require "moonbox"

describe("awk and sed in a virtual sandbox", function()
  local sandbox

  lazy_setup(function()
    sandbox = moonbox.defineSandbox({ backend = "virtual" }):create()
  end)

  lazy_teardown(function()
    sandbox:destroy()
  end)

  -- `argv(size)` must give `output` for the size that fits, and `message` for the one that does not.
  local function checkLimit(case)
    local result = sandbox:run { argv = case.argv(case.fits), stdin = "a\n" }
    assert.same({ 0, case.output, "" }, { result.exitCode, result.stdout, result.stderr })
    result = sandbox:run { argv = case.argv(case.exceeds), stdin = "a\n" }
    assert.same({ case.status, "" }, { result.exitCode, result.stdout })
    assert.matches(case.message, result.stderr, 1, true)
  end

  it("stop runaway recursion", function()
    checkLimit {
      argv = function(depth)
        return { "awk", ("function f(n) { return n ? 1 + f(n - 1) : 0 } { print f(%d) }"):format(depth) }
      end,
      fits = 1000,
      output = "1000\n",
      exceeds = 10000000,
      status = 2,
      message = "calls of `f' are nested too deeply",
    }
  end)

  for name, parts in pairs {
    parentheses = { "{ print ", "(", "1", ")" },
    blocks = { "{ ", "{", "print 1", "}" },
    ["a chain of operators"] = { "{ print ", "", "1", "+0" },
  } do
    it("limit the nesting of " .. name, function()
      checkLimit {
        argv = function(depth)
          return { "awk", parts[1] .. parts[2]:rep(depth) .. parts[3] .. parts[4]:rep(depth) .. " }" }
        end,
        fits = 400,
        output = "1\n",
        exceeds = 30000,
        status = 1,
        message = "nested more than 1000 deep",
      }
    end)
  end

  it("limit the nesting of groups", function()
    checkLimit {
      argv = function(depth)
        return { "sed", "-E", ("s/%sa%s/b/"):format(("("):rep(depth), (")"):rep(depth)) }
      end,
      fits = 100,
      output = "b\n",
      exceeds = 101,
      status = 1,
      message = "nested too deeply",
    }
  end)

  it("name what they lack", function()
    assert.matches(
      "`|&' is not supported",
      sandbox:run({ argv = { "awk", '{ print |& "cat" }' } }).stderr,
      1,
      true
    )
    assert.matches("--debug", sandbox:run({ argv = { "sed", "--debug", "p" } }).stderr, 1, true)
  end)

  it("edit a file in place", function()
    sandbox:writeFile("edited", "a\n")
    sandbox:run { argv = { "sed", "-i.bak", "s/a/b/", "edited" } }
    sandbox:run { argv = { "awk", "-i", "inplace", "{ print $0 NR }", "edited" } }
    assert.same({ "b1\n", "a\n" }, { sandbox:readFile "edited", sandbox:readFile "edited.bak" })
  end)
end)
