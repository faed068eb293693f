---Host calls: how a sandbox's processes reach the functions of its definition. This decides which
---host process answers them.
local errors = require "moonbox.errors"
local tasks = require "moonbox.tasks"
local transport = require "moonbox.transport"

local calls = {}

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
  local question <close> = link:open "offered"
  local current = transport.expect(question, "done")
  if current.found and sandbox._onlyObserves then
    return
  elseif definition.loadable and not (current.transient or sandbox._throwaway) then
    return require("moonbox.calls.steward").post(sandbox, current.note)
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

return calls
