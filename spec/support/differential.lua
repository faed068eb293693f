-- Runs scripts under the real bash with the GNU tools and in a virtual sandbox, each in an empty
-- folder. Their output and status must agree, and so must whether they wrote to stderr.
--
-- In a file of cases, a line "#### title" starts a script. What precedes the first is put before
-- each, and suits sample files and helper functions.
--
-- A script that names a program in /usr/bin means the real one, so our side then runs on the host.
local assert = require "luassert"
local busted = require "busted"
local harness = require "spec.support.harness"
local moonbox = require "moonbox"

local differential = {}

local TIMEOUT_MS = 60000

local ENVIRONMENT = { PATH = "/usr/bin:/bin", LANG = "C.UTF-8", TZ = "UTC" }

local function onHost(bash, path, script)
  return moonbox.process.run {
    argv = { "/bin/bash", "-c", 'umask 022; exec -a bash "$0" -c "$1" bash', bash, script },
    cwd = harness.folder(),
    env = require("moonbox.tables").copy(ENVIRONMENT, { PATH = path }),
    timeoutMs = TIMEOUT_MS,
  }
end

local function real(script)
  return onHost("/bin/bash", ENVIRONMENT.PATH, script)
end

local links, sandbox

local function oursBesideReal(script)
  if not links then
    links = harness.folder()
    local program = harness.program:gsub("bin/moonbox$", "utilities")
    moonbox.process.run {
      argv = { "sh", "-c", 'for name in $("$0"); do ln -s "$0" "$name"; done', program },
      cwd = links,
    }
  end
  return onHost(links .. "/bash", links .. ":" .. ENVIRONMENT.PATH, script)
end

local function ours(script)
  if script:find "/usr/bin/%a" then
    return oursBesideReal(script)
  end
  sandbox = sandbox or moonbox.defineSandbox({ backend = "virtual" }):createScoped()
  local folder = harness.unique "folder"
  sandbox:makeDir(folder)
  return sandbox:run { command = script, workingDirectory = folder, env = ENVIRONMENT, timeoutMs = TIMEOUT_MS }
end

local function outcome(result)
  return {
    stdout = result.stdout,
    status = result.exitCode or -result.signal,
    complained = result.stderr ~= "",
  }
end

-- Asserts that both run `script` alike.
function differential.check(script)
  local expected, got = table.unpack(moonbox.all {
    function()
      return real(script)
    end,
    function()
      return ours(script)
    end,
  })
  local context = ("%s\n-- bash's stderr:\n%s-- ours:\n%s"):format(script, expected.stderr, got.stderr)
  assert.same(outcome(expected), outcome(got), context)
end

-- Makes a test of each case in spec/differential/NAME.cases.
function differential.describe(name)
  local text = "\n" .. moonbox.fs.readFile(("%s/spec/differential/%s.cases"):format(harness.root, name))
  local start = text:find("\n#### ", 1, true)
  local preamble = text:sub(2, start)
  busted.describe(name .. ", as with the real programs:", function()
    while start do
      local title, first = text:match("^\n#### ([^\n]*)\n()", start)
      start = text:find("\n#### ", first - 1, true)
      local script = preamble .. text:sub(first, start)
      busted.it(title, function()
        differential.check(script)
      end)
    end
  end)
end

return differential
