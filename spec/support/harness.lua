-- What specs use to drive the real program. Specs themselves run under `moonbox script`, so the
-- Lua API is there to be called directly.
local moonbox = require "moonbox"
local system = require "moonbox.core.system"
local tables = require "moonbox.tables"

local harness = {}

harness.root = assert(os.getenv "SPEC_ROOT", "run specs with scripts/spec or scripts/test")
harness.scratch = os.getenv "SPEC_SCRATCH"
harness.data = os.getenv "SPEC_DATA" or "/nonexistent"
harness.program = system.executable()
harness.isRoot = system.ids() == 0
harness.isSanitized = io.open("/proc/self/maps"):read("a"):find "libasan" ~= nil

-- How long to wait for what must come. An engine on a busy machine takes minutes to start a container.
harness.patienceMs = moonbox.fs.stat "/run/box" and 180000 or 30000

local count = 0

-- A name that no other spec has used.
function harness.unique(prefix)
  count = count + 1
  return ("%s-%d"):format(prefix or "name", count)
end

-- A new folder that holds `files`, a table of contents by relative path.
function harness.folder(files)
  local folder = harness.scratch .. "/" .. harness.unique "folder"
  moonbox.fs.makeDir(folder)
  for path, contents in pairs(files or {}) do
    moonbox.fs.writeFile(folder .. "/" .. path, contents)
  end
  return folder
end

-- The path of a new sandbox.lua whose defineSandbox is given `fields`, as Lua source.
function harness.definition(fields)
  local source = 'local moonbox = require "moonbox"\nreturn moonbox.defineSandbox ' .. fields .. "\n"
  return harness.folder { ["sandbox.lua"] = source } .. "/sandbox.lua"
end

local function invocation(arguments, options)
  return tables.copy({ argv = tables.joined({ harness.program }, arguments), cwd = harness.scratch }, options)
end

-- Runs moonbox to its end. Options are those of moonbox.process.run.
function harness.cli(arguments, options)
  local merged = invocation(arguments, options)
  merged.timeoutMs = merged.timeoutMs or 2 * harness.patienceMs
  local result = moonbox.process.run(merged)
  assert(not result.timedOut, "moonbox hung: " .. table.concat(arguments, " ") .. "\n" .. result.stderr)
  assert(not result.stderr:find "Sanitizer" and not result.stderr:find "runtime error:", result.stderr)
  return result
end

-- As `cli`, for a call that must succeed. Returns its stdout.
function harness.ok(arguments, options)
  local result = harness.cli(arguments, options)
  assert(result.exitCode == 0, ("status %s: %s"):format(result.exitCode, result.stderr))
  return result.stdout
end

-- Starts moonbox, and returns the process.
function harness.start(arguments, options)
  return moonbox.process.spawn(invocation(arguments, options))
end

-- The failure that `body` raises.
function harness.failure(body, ...)
  local ok, failure = pcall(body, ...)
  assert(not ok, "it should have failed")
  return failure
end

-- Waits until `probe` gives a true value, and returns that.
function harness.eventually(probe, what)
  local deadline = moonbox.now() + harness.patienceMs
  while true do
    local value = probe()
    if value then
      return value
    end
    assert(moonbox.now() < deadline, "gave up waiting for " .. (what or "a condition"))
    moonbox.sleep(10)
  end
end

return harness
