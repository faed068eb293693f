---Sandboxes that end with their caller: at the end of a scope, at exit, or after SIGKILL.
local tasks = require "moonbox.tasks"

local scoped = {}

-- A sandbox on this host that is gone sooner than this is spared the cost of a janitor. If its
-- caller is killed before then, a later sweep finds its folder; see `moonbox.debris`.
local JANITOR_DELAY_MS = 20

---@type table<moonbox.Sandbox, true>
local alive = {}

---@param sandbox moonbox.Sandbox
local function adopt(sandbox)
  local janitor
  local function hire()
    janitor = require("moonbox.janitor").hire(sandbox._definition, sandbox.id)
  end
  local hiring
  if sandbox._throwaway and sandbox.capabilities.endsWithCaller then
    hiring = tasks.spawn(function()
      require("moonbox.core.task").sleep(JANITOR_DELAY_MS)
      hire()
    end)
  else
    hire()
  end
  alive[sandbox] = true
  function sandbox._release()
    alive[sandbox] = nil
    if hiring then
      hiring:cancel()
    end
    if janitor then
      janitor.dismiss()
    end
  end
end

---@param definition moonbox.Definition
---@param createOptions moonbox.CreateOptions
---@param throwaway? boolean Nobody else can connect to it.
---@return moonbox.Sandbox
function scoped.create(definition, createOptions, throwaway)
  local claimed
  local _ <close> = tasks.defer(function(failure)
    if failure and claimed then
      claimed._release()
    end
  end)
  return require("moonbox.creation").create(definition, createOptions, function(sandbox)
    adopt(sandbox)
    claimed = sandbox
  end, throwaway)
end

---Destroys those that are left.
function scoped.drain()
  for sandbox in next, alive do
    local ok, failure = pcall(sandbox.__close, sandbox)
    if not ok then
      require("moonbox.messages").report(failure)
    end
  end
end

return scoped
