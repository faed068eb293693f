---Host calls: how a sandbox's processes reach the functions of its definition. This decides which
---host process answers them.
local core = require "moonbox.core.task"
local errors = require "moonbox.errors"
local tasks = require "moonbox.tasks"
local transport = require "moonbox.transport"

local calls = {}

-- Asking costs a round trip, which is as much as a small command takes.
local STEWARD_TRUSTED_MS = 500

---@param link moonbox.Transport
---@return { found?: boolean, note?: string, transient?: boolean }
local function currentOffer(link)
  local question <close> = link:open "offered"
  return transport.expect(question, "done")
end

---@param sandbox moonbox.Sandbox
---@param uses true?
local function noteUse(sandbox, uses)
  if sandbox._record.calls ~= uses then
    sandbox:_updateRecord(function(record)
      record.calls = uses
    end)
  end
end

---An edited definition that has no functions left takes the old ones away.
---@param sandbox moonbox.Sandbox
---@param link moonbox.Transport
local function withdraw(sandbox, link)
  local definition = sandbox._definition
  if definition.file and definition.scope == sandbox._record.scope then
    local emptyOffer <close> = link:open "offer"
    transport.expect(emptyOffer, "item")
    noteUse(sandbox, nil)
  end
end

---@param sandbox moonbox.Sandbox
---@param link moonbox.Transport
local function arrange(sandbox, link)
  local definition = sandbox._definition
  if not definition:_answersCalls() then
    return withdraw(sandbox, link)
  elseif not (sandbox._instance.connect and sandbox.capabilities.hostCommands) then
    errors.unsupported(definition.providerName, "hostCommands", "commands")
  end
  noteUse(sandbox, true)
  local current = currentOffer(link)
  if current.found and sandbox._onlyObserves then
    return
  elseif definition.loadable and not (current.transient or sandbox._throwaway) then
    require("moonbox.calls.steward").post(sandbox, current.note)
    sandbox._stewardSeenAt = core.now()
    return
  end
  -- No other process can load these functions, or reach this guest.
  local server = require("moonbox.calls.server").offer(definition, link)
  tasks.spawn(function()
    server:run()
  end)
end

---Sees to it that calls are answered, before a new connection is used. A failure closes that.
---@param sandbox moonbox.Sandbox
---@param link moonbox.Transport
function calls.connect(sandbox, link)
  local _ <close> = tasks.defer(function(failure)
    if failure then
      link:close()
    end
  end)
  local patienceMs = sandbox._definition.options.startupTimeoutMs
  tasks.within(patienceMs, "while the host commands are set up", function()
    arrange(sandbox, link)
  end)
end

---Brings back a steward that has died while a connection stayed open.
---@param sandbox moonbox.Sandbox
---@param link moonbox.Transport
function calls.keepSteward(sandbox, link)
  if core.now() - sandbox._stewardSeenAt < STEWARD_TRUSTED_MS then
    return
  end
  sandbox._stewardSeenAt = core.now()
  local patienceMs = sandbox._definition.options.startupTimeoutMs
  tasks.within(patienceMs, "while the host commands are set up", function()
    local ok, current = pcall(currentOffer, link)
    if ok and not current.found then
      require("moonbox.calls.steward").post(sandbox)
    elseif not ok and link:isOpen() then -- a lost link is for the request itself to report
      error(current, 0)
    end
  end)
end

return calls
