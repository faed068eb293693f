---Makes a provider of a service whose sandboxes cannot be found by a name or a label. This machine
---keeps what leads to each, so no other can reach them.
local fs = require "moonbox.core.fs"
local state = require "moonbox.state"
local tables = require "moonbox.tables"
local tasks = require "moonbox.tasks"

local tracked = {}

local LEAD = "/remote.json"

---A lead is a table with the service's own `id` for a sandbox. It is stored, so it holds no credential.
---@class moonbox.tracked.Service
---@field create fun(self: any, spec: moonbox.SandboxSpec): table Gives the lead. A failure leaves nothing.
---@field prepare fun(self: any, lead: table) Waits until a new sandbox answers, and makes its working directory.
---@field exists fun(self: any, lead: table): boolean Raises where it cannot tell.
---@field remove fun(self: any, lead: table) Can be repeated.
---@field instance fun(self: any, lead: table): moonbox.Instance Sends nothing.

---@param context moonbox.ProviderContext
---@param service fun(): moonbox.tracked.Service Raises where it is not set up.
---@param fields table The rest of the provider.
---@return moonbox.Provider
function tracked.provider(context, service, fields)
  ---@param id string
  ---@return string
  local function pathOf(id)
    return context.directory .. "/" .. id .. LEAD
  end
  local provider, gone = tables.copy(fields), {}

  function provider.get(id, spec)
    -- A request that is given up half way could create a sandbox that nothing leads to.
    local lead = tasks.shielded(function()
      local made = service():create(spec)
      local _ <close> = tasks.defer(function(failure)
        if failure then
          service():remove(made)
        end
      end)
      state.write(pathOf(id), made)
      return made
    end)
    tasks.within(spec.options.startupTimeoutMs, "while the sandbox starts", function()
      service():prepare(lead)
    end)
    return service():instance(lead)
  end

  function provider.destroy(id)
    local lead = state.read(pathOf(id))
    if lead then
      service():remove(lead)
      fs.remove(pathOf(id))
    end
  end

  -- It may run without the sandbox's lock, so it leaves the lead for `destroy`.
  function provider.find(id)
    local lead = state.read(pathOf(id))
    if not lead or gone[lead.id] then
      return nil
    elseif service():exists(lead) then
      return service():instance(lead)
    end
    gone[lead.id] = true
    require("moonbox.messages").say(("%s no longer has the sandbox %s or its files"):format(context.name, id))
    return nil
  end

  function provider.list()
    local ids = {}
    for _, id in ipairs(fs.list(context.directory) or {}) do
      ids[#ids + 1] = fs.stat(pathOf(id)) and id or nil
    end
    return ids
  end

  function provider.state(id)
    return fs.stat(pathOf(id)) and "unknown" or "gone"
  end

  return provider
end

return tracked
