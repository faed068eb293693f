---A process that lives as long as a sandbox's guest, and applies the terms that come due meanwhile.
local child = require "moonbox.core.child"
local expiry = require "moonbox.expiry"
local json = require "moonbox.core.json"
local system = require "moonbox.core.system"
local tasks = require "moonbox.tasks"

local warden = {}

-- A guest that stops for idleness does so at the very moment that the term comes due.
local CLOCK_SLACK_MS = 1000
-- Timers stand still while the host sleeps, and dates do not.
local LONGEST_NAP_MS = 3600000

---@param sandbox moonbox.Sandbox
function warden.start(sandbox)
  local definition = sandbox._definition
  local order = {
    id = sandbox.id,
    recipe = require("moonbox.companion.recipe").of(definition, definition.fields.onDestroy ~= nil),
  }
  local input <close>, orders = require("moonbox.core.stream").pipe()
  local _ <close> = orders
  child.spawn { argv = { system.executable(), "warden" }, streams = { input, false, false }, cwd = "/" }
  orders:write(json.encode(order))
end

---@param record moonbox.Record
---@return string
local function termsOf(record)
  return require("moonbox.identity").canonical { record.createdAt, (record.expiration or {}).terms }
end

---The warden's own life.
function warden.serve()
  local core = require "moonbox.core.task"
  local order = json.decode(io.stdin:read "a")
  local definition = require("moonbox.companion.recipe").follow(order.recipe)
  local sandbox = require("moonbox.lifecycle").find(definition, order.id)
  local ended = core.event()
  local watching <close> = tasks.spawn(function()
    if definition.provider.waitUntilStopped then
      return definition.provider.waitUntilStopped(order.id)
    end
    local guest = child.holderOf(require("moonbox.host.guest").jobsFolder(sandbox._folder))
    return guest and guest:wait()
  end, ended)
  -- Whoever changes the terms, or makes the sandbox anew, posts another warden.
  local posted = termsOf(sandbox._record)
  while termsOf(sandbox:_currentRecord()) == posted and not expiry.apply(sandbox) do
    local wait = math.min(expiry.deadlines(definition, order.id, sandbox._record)) - system.time()
    if not watching.done then
      ended:wait(math.min(wait, LONGEST_NAP_MS))
    elseif wait < CLOCK_SLACK_MS then
      core.sleep(wait)
    else
      return
    end
  end
end

return warden
