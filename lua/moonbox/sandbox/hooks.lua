---Calls a definition's hooks.
local errors = require "moonbox.errors"
local options = require "moonbox.options"
local schema = require "moonbox.schema"
local tasks = require "moonbox.tasks"

local hooks = {}

local useRules = { networkPolicy = options.rules.networkPolicy, ports = options.rules.ports }

---@param sandbox moonbox.Sandbox
---@return moonbox.HookContext
local function newContext(sandbox)
  local context = { session = { id = sandbox.session or sandbox.id } }
  function context.use(first, second)
    local wanted =
      schema.options(first == context and second or first ~= context and first or nil, useRules, "ctx.use")
    if wanted.networkPolicy then
      require("moonbox.network.changes").set(sandbox, wanted.networkPolicy, "ctx.use")
    end
    for _, port in ipairs(wanted.ports or {}) do
      sandbox:exposePort(port)
    end
    return sandbox
  end
  return context
end

---@param sandbox moonbox.Sandbox
---@param name string
function hooks.run(sandbox, name)
  local ok, failure = tasks.try(sandbox._definition.fields[name], newContext(sandbox))
  if not ok then
    if name == "onResume" and sandbox._instance.stop then
      tasks.shielded(pcall, sandbox.stop, sandbox) -- so that the next use runs the hook again
    end
    if not errors.is(failure) then
      failure = errors.new("exec_failed", tostring(failure))
    end
    if failure.code ~= "cancelled" then
      failure.message = ("%s failed: %s"):format(name, failure.message)
    end
    error(failure)
  end
end

---Connects, and runs onResume if that starts the sandbox. Other callers wait for the hook, and run
---it themselves if its caller is killed.
---@param sandbox moonbox.Sandbox
---@param connect fun(): moonbox.Transport, boolean?
---@return moonbox.Transport
---@return boolean? started
function hooks.resuming(sandbox, connect)
  if sandbox._resuming then -- the hook's own call
    return connect()
  end
  local fs, gate = require "moonbox.core.fs", sandbox._folder .. "/resuming"
  -- Whoever holds the sandbox's own lock has no rivals, and must not wait for one that needs it.
  local _ <close> = not sandbox._lock
    and require("moonbox.store").isWhole(sandbox._folder)
    and pcall(function()
      fs.open(gate, "a"):close()
    end)
    and require("moonbox.state").lock(gate, "another caller's onResume")
  local link, started = connect()
  local pending = gate .. ".pending"
  if started or fs.stat(pending) then
    pcall(fs.symlink, "onResume", pending) -- a link needs no free space
    sandbox._resuming = true
    local _ <close> = tasks.defer(function()
      sandbox._resuming = nil
    end)
    hooks.run(sandbox, "onResume")
    fs.remove(pending)
  end
  return sandbox._link or link, started
end

return hooks
