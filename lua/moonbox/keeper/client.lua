---A caller's side of a sandbox's keeper: finds it or starts it, and tells it the policy.
local errors = require "moonbox.errors"
local fs = require "moonbox.core.fs"
local network = require "moonbox.network"
local paths = require "moonbox.paths"
local portable = require "moonbox.network.portable"

local client = {}

---@class moonbox.KeeperHandle
---@field ports table<string, integer> The host's port for each exposed one.
---@field isLost fun(): boolean
---@field release? fun() Lets go of a keeper that lives on.
---@field keeper? moonbox.Keeper One that lives in this process.

---The variables that tell a gateway its proxies and its roots.
-- stylua: ignore
client.SETTINGS = {
  "http_proxy", "https_proxy", "all_proxy", "no_proxy", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY",
  "SSL_CERT_FILE", "SSL_CERT_DIR",
}

---@param sandbox moonbox.Sandbox
---@return moonbox.KeeperOrder
---@return table<string, function> functions
function client.makeOrder(sandbox)
  local definition, record = sandbox._definition, sandbox._record.network or {}
  local base = network.base(definition, record) or {}
  local isOwn = base == definition.options.networkPolicy
  local policy, held = portable.make(base, definition, isOwn)
  local variables, texts, functions = {}, {}, {}
  for _, name in ipairs(client.SETTINGS) do
    variables[name] = paths.variable(name)
  end
  portable.eachHeader(policy, function(header)
    if type(header) == "table" and header.variable then
      variables[header.variable] = paths.variable(header.variable)
    end
  end)
  for key, value in pairs(held) do
    (type(value) == "string" and texts or functions)[key] = value
  end
  return {
    createdAt = sandbox._record.createdAt,
    revision = record.revision or 0,
    generation = record.generation,
    policy = policy,
    extraHosts = network.extraHosts(definition, record),
    roots = portable.roots(policy),
    variables = variables,
    texts = isOwn and texts or nil,
    ports = sandbox._record.ports or {},
    observes = sandbox._onlyObserves,
  },
    functions
end

---A throwaway ends with its caller, who can therefore be its keeper.
---@param sandbox moonbox.Sandbox
---@param plumbing moonbox.Plumbing
---@param order moonbox.KeeperOrder
---@param functions table<string, function>
local function updateOwn(sandbox, plumbing, order, functions)
  local keeper = sandbox._keeper and sandbox._keeper.keeper
  if not keeper or keeper.stopped or keeper.plumbing.id ~= plumbing.id then
    keeper = require("moonbox.keeper").new(sandbox._folder, plumbing)
  end
  function keeper.call(key, request)
    return functions[key](request)
  end
  sandbox._keeper = {
    keeper = keeper,
    ports = {},
    isLost = function()
      return keeper.stopped == true
    end,
  }
  sandbox._keeper.ports = keeper:configure(order, sandbox)
end

---Whether the sandbox has been removed since this handle read its record. Another may have the id by now,
---whose keeper would prefer the old policy for its higher revision.
---@param sandbox moonbox.Sandbox
---@return boolean
local function isReplaced(sandbox)
  return not sandbox._lock
    and (require("moonbox.store").read(sandbox._folder) or {}).createdAt ~= sandbox._record.createdAt
end

---@param sandbox moonbox.Sandbox
---@param mayStart boolean Otherwise only a keeper that runs already is told.
function client.update(sandbox, mayStart)
  local plumbing = require(sandbox._instance.plumbing).open(sandbox._folder)
    or error(errors.new("not_running", "the sandbox stopped while its network was being set up"))
  local isShared = sandbox._definition.provider.records and not sandbox._instance.reachOutpost
  -- Another machine may have ended the keeper, with a policy that this copy lacks.
  if isReplaced(sandbox) or isShared and not require("moonbox.keeper.remote").isRunning(sandbox) then
    sandbox:_currentRecord()
  end
  local order, functions = client.makeOrder(sandbox)
  if sandbox._instance.reachOutpost then -- this keeper is only for the ports
    order, functions = { revision = 0, policy = {}, extraHosts = {}, variables = {}, ports = order.ports }, {}
  end
  if mayStart then
    fs.makeDir(sandbox._folder .. "/network", require("moonbox.state").PRIVATE_FOLDER)
  end
  if sandbox._throwaway then
    updateOwn(sandbox, plumbing, order, functions)
  else
    require("moonbox.keeper.remote").update(sandbox, plumbing.id, order, functions, mayStart)
  end
end

return client
