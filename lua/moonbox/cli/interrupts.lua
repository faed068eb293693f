---What signals do. The first cancels the verb, which then cleans up; a second ends moonbox at once.
local core = require "moonbox.core.task"
local errors = require "moonbox.errors"
local signals = require "moonbox.core.signals"

local interrupts = {}

interrupts.SIGHUP, interrupts.SIGINT, interrupts.SIGQUIT = 1, 2, 3
interrupts.SIGPIPE, interrupts.SIGTERM = 13, 15

---Takes signals in the place of the usual handling, while it is set.
---@type fun(signal: integer)?
interrupts.handler = nil

---@type moonbox.core.Task
local main
local cancelled = false
local exitNow = os.exit -- `script` replaces it

---@param signal integer
function interrupts.cancel(signal)
  if cancelled and signal ~= interrupts.SIGPIPE then
    exitNow(128 + signal)
  elseif not cancelled then
    cancelled = true
    local failure = errors.new("cancelled", "interrupted")
    failure.signal = signal
    main:cancel(failure)
  end
end

function interrupts.start()
  main = core.current()
  local stopping = {
    [interrupts.SIGHUP] = true,
    [interrupts.SIGINT] = true,
    [interrupts.SIGTERM] = true,
    [interrupts.SIGPIPE] = true,
  }
  for signal in pairs(stopping) do
    signals.catch(signal, true)
  end
  core.spawn(function()
    for signal in signals.next do
      if interrupts.handler then
        interrupts.handler(signal)
      elseif stopping[signal] then
        interrupts.cancel(signal)
      end
    end
  end)
end

return interrupts
