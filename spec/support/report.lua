-- busted's output: failures in full and skips with their reasons as they happen, then the counts.
local busted = require "busted"

-- A skip for one of these reasons runs in another of CI's passes, needs files that the project does
-- not hold, or is a contract case for a capability that the provider does not claim. In CI any other
-- skip is a failure.
local excuses =
  { "only as root", "not as root", "not under the sanitizers", "SPEC_DATA lacks", "the provider lacks" }

local function isAllowed(reason)
  for _, excuse in ipairs(excuses) do
    if reason:find(excuse, 1, true) then
      return true
    end
  end
  return (os.getenv "CI" or "") == ""
end

return function()
  local handler = require "busted.outputHandlers.base"()
  local passed, failed, skipped = 0, 0, 0
  local current = assert(io.open(os.getenv "SPEC_SCRATCH" .. "/current", "w"))

  local function on(channel, listener)
    busted.subscribe(channel, function(...)
      listener(...)
      return nil, true
    end)
  end

  local function fail(element, _, message, trace)
    failed = failed + 1
    local text = (type(message) == "table" and not getmetatable(message))
        and require("pl.pretty").write(message)
      or tostring(message)
    print(("FAILED %s\n%s%s\n"):format(handler.getFullName(element), text, trace and trace.traceback or ""))
  end

  on({ "failure" }, fail)
  on({ "error" }, fail)
  on({ "test", "start" }, function(element)
    current:write(handler.getFullName(element), "\n"):flush() -- to name a test that hangs or crashes
  end)
  on({ "test", "end" }, function(element, _, status)
    passed = passed + (status == "success" and 1 or 0)
    if status == "pending" then
      local entry = handler.pendings[#handler.pendings]
      local reason = tostring(entry.message or element.name):gsub("^[^\n]-:%d+: ", "")
      if isAllowed(reason) then
        skipped = skipped + 1
        print(("skipped %s: %s"):format(handler.getFullName(element), reason))
      else
        fail(element, nil, "CI does not skip: " .. reason)
      end
    end
  end)
  on({ "exit" }, function()
    print(("%d passed, %d failed, %d skipped"):format(passed, failed, skipped))
  end)
  return handler
end
