---What callers add to a policy: hosts, secrets and proxies. A caller's share lasts while it is
---connected. The latest one's lasts beyond that, for the processes that it left running.
local callers = {}

---@class moonbox.CallerShare
---@field caller any
---@field extraHosts string[]
---@field generation? integer Of the policy that they were added to.
---@field variables table<string, string>

---@class moonbox.KeeperCallers
---@field private shares moonbox.CallerShare[] Oldest first. Only the last may have lost its caller.
local Callers = {}
Callers.__index = Callers

---@return moonbox.KeeperCallers
function callers.new()
  return setmetatable({ shares = {} }, Callers)
end

---@param caller any
---@param order moonbox.KeeperOrder
function Callers:add(caller, order)
  local latest = self.shares[#self.shares]
  if latest and order.observes then
    for name, value in pairs(order.variables) do
      latest.variables[name] = value
    end
    if latest.generation ~= order.generation then
      latest.extraHosts, latest.generation = order.extraHosts, order.generation
    end
    return
  end
  for index = #self.shares, 1, -1 do
    if (self.shares[index].caller or caller) == caller then
      table.remove(self.shares, index)
    end
  end
  table.insert(self.shares, {
    caller = not order.observes and caller or nil,
    extraHosts = order.extraHosts,
    generation = order.generation,
    variables = order.variables,
  })
end

---@param caller any
---@return boolean # Whether its share is gone.
function Callers:remove(caller)
  for index, share in ipairs(self.shares) do
    if share.caller == caller then
      share.caller = nil
      return index < #self.shares and table.remove(self.shares, index) ~= nil
    end
  end
  return false
end

---@param generation? integer Of the policy in force.
---@return string[] extraHosts
---@return table<string, string> variables
function Callers:merge(generation)
  local hosts, seen, variables = {}, {}, {}
  for _, share in ipairs(self.shares) do
    for _, host in ipairs(share.generation == generation and share.extraHosts or {}) do
      hosts[#hosts + 1], seen[host] = not seen[host] and host or nil, true
    end
    for name, value in pairs(share.variables) do
      variables[name] = value
    end
  end
  return hosts, variables
end

return callers
