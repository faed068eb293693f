---A keeper: the gateway of one running sandbox, with the policy and the secrets that it works by.
---A lasting sandbox's is a process of its own; a throwaway's lives in its caller.
local errors = require "moonbox.errors"
local extension = require "moonbox.extension.gateway"
local fs = require "moonbox.core.fs"
local policies = require "moonbox.network.policy"
local tasks = require "moonbox.tasks"

local keeper = {}

---What a provider does so that a gateway can serve its sandbox. `instance.plumbing` names a module
---whose `open(folder)` gives this, or nil where the sandbox does not run.
---@class moonbox.Plumbing
---@field id string Differs each time the sandbox starts.
---@field wait fun() Until the sandbox stops.
---@field attach fun(gateway: moonbox.extension.Gateway) Gives it the sockets that all traffic comes to.
---@field connect fun(port: integer): moonbox.core.Stream To a server in the sandbox.
---@field trust fun(bundle: string, own: string) Makes the sandbox's programs trust these roots.

---What each caller tells the keeper.
---@class moonbox.KeeperOrder
---@field createdAt? integer Of the sandbox that it is meant for.
---@field revision integer
---@field generation? integer Hosts that were added in another one no longer count.
---@field policy moonbox.NetworkPolicy In portable form.
---@field extraHosts string[]
---@field roots? string The certificates of the policy's caFile.
---@field variables table<string, string> Secrets, and the settings for proxies and roots.
---@field texts? table<string, string> What the portable form holds back. Nil from a caller that lacks it.
---@field ports integer[]
---@field observes? boolean The caller runs no command, so its environment takes nothing away.

---@class moonbox.Keeper
---@field folder string The sandbox's.
---@field plumbing moonbox.Plumbing
---@field gateway moonbox.extension.Gateway
---@field log fun(entry: table)
---@field judge? moonbox.Judge
---@field variables table<string, string>
---@field texts table<string, string>
---@field call fun(key: string, request?: table): any Calls a function of the policy.
---@field stopped? boolean
---@field onStop? fun()
---@field traffic? moonbox.Traffic
---@field trustStamp? string
---@field private order? moonbox.KeeperOrder
---@field private callers moonbox.KeeperCallers
---@field private extraHosts? string[]
---@field private terms? string
---@field private attached? boolean
---@field private hostPorts table<string, integer>
local Keeper = {}
Keeper.__index = Keeper

---Made on the first event, since many sandboxes never connect.
---@param self moonbox.Keeper
local function serve(self)
  for event in self.gateway.next, self.gateway do
    self.traffic = self.traffic or require("moonbox.keeper.traffic").new(self)
    self.traffic:handle(event)
  end
end

---@param folder string
---@param plumbing moonbox.Plumbing
---@return moonbox.Keeper
function keeper.new(folder, plumbing)
  local log, closeLog = require("moonbox.network.log").writer(folder)
  local self = setmetatable({
    folder = folder,
    plumbing = plumbing,
    gateway = extension.new(),
    log = log,
    variables = {},
    texts = {},
    hostPorts = {},
    callers = require("moonbox.keeper.callers").new(),
  }, Keeper)
  tasks.spawn(function()
    local _ <close> = tasks.defer(function()
      self:stop()
      closeLog()
    end)
    serve(self)
  end)
  tasks.spawn(function()
    plumbing.wait()
    self:stop()
  end)
  return self
end

function Keeper:stop()
  self.stopped = true
  self.gateway:stop()
  if self.onStop then
    self.onStop()
  end
end

---A port gets the same one of the host again where that is free, so its URL outlasts a restart.
---@private
---@param port integer
function Keeper:expose(port)
  local state = require "moonbox.state"
  local path, key = self.folder .. "/network/ports.json", tostring(port)
  local stored = errors.orNil(state.read, path) or {}
  local wanted = math.tointeger(stored[key])
  local listener, hostPort = extension.listenOnLoopback(wanted or 0)
  if not listener then
    listener, hostPort = extension.listenOnLoopback(0)
  end
  self.gateway:accept(assert(listener), port)
  self.hostPorts[key], stored[key] = hostPort, hostPort
  if hostPort ~= wanted and fs.stat(self.folder) then
    state.write(path, stored)
  end
end

---Takes up the policy, with what its callers add to it.
---@private
---@param order moonbox.KeeperOrder
function Keeper:adopt(order)
  local extraHosts, variables = self.callers:merge(order.generation)
  if order.roots or policies.hasRules(order.policy) then
    require("moonbox.keeper.authority").install(self, order, variables)
  end
  if not self.attached and not (policies.allowsNothing(order.policy) and #extraHosts == 0) then
    self.plumbing.attach(self.gateway)
    self.attached = true
  end
  self.order, self.extraHosts, self.variables = order, extraHosts, variables
  self.texts = order.texts or self.texts
  local terms = require("moonbox.identity").canonical { order.policy, extraHosts }
  if terms ~= self.terms then
    self.terms, self.judge = terms, nil
    if self.traffic then
      self.traffic:review()
    end
  end
end

---@return moonbox.Judge
function Keeper:currentJudge()
  local order = self.order or error(errors.new("not_running", "the keeper has no policy yet"))
  self.judge = self.judge or require("moonbox.network.judge").new(order.policy, self.extraHosts)
  return self.judge
end

---@param order moonbox.KeeperOrder
---@param caller any Stands for whoever sent it, until `forget`.
---@return table<string, integer> # The host's port for each exposed one.
function Keeper:configure(order, caller)
  local current = self.order or order
  -- A late caller may still have the record of a removed sandbox that had this id.
  local lead = order.createdAt and current.createdAt and order.createdAt - current.createdAt or 0
  if lead < 0 then
    return self.hostPorts
  end
  self.callers:add(caller, order)
  self:adopt(lead == 0 and order.revision < current.revision and current or order)
  for _, port in ipairs(order.ports) do
    if not self.hostPorts[tostring(port)] then
      self:expose(port)
    end
  end
  return self.hostPorts
end

---@param caller any
function Keeper:forget(caller)
  if self.callers:remove(caller) and self.order and not self.stopped then
    self:adopt(self.order)
  end
end

return keeper
