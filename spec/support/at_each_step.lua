-- Runs moonbox again and again, with a kill or a full disk at one call after another that changes a file.
local assert = require "luassert"
local checks = require "spec.support.checks"
local harness = require "spec.support.harness"
local moonbox = require "moonbox"

local NOT_REACHED, KILLED = 99, 137
local FAULT = harness.program:match "(.*)/bin/" .. "/fault"
local STRIDE = harness.isSanitized and 5 or 1 -- the other passes take every step

-- `check` is told whether the command succeeded, and puts things back as they were.
return function(fault, arguments, check, leastSteps)
  for step = 1, math.huge, STRIDE do
    local argv = { FAULT, fault, tostring(step), harness.program, table.unpack(arguments) }
    local result = moonbox.process.run { argv = argv, timeoutMs = 60000 }
    local status = result.exitCode
    if fault == "full" and status ~= 0 and status ~= NOT_REACHED then
      checks.refused(result, status == 125 and 125 or 1, "No space left")
    elseif fault == "kill" and status ~= NOT_REACHED then
      assert.is_true(status == KILLED or status == 0, result.stderr)
    end
    local ok, failure = pcall(check, status == 0 or status == NOT_REACHED)
    assert(ok, ("at step %d: %s\n%s"):format(step, failure, result.stderr))
    if status == NOT_REACHED then
      return assert.is_true(step > (leastSteps or 10), "too few steps: " .. step)
    end
  end
end
