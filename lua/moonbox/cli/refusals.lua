---After a command has failed: says what its network refused meanwhile, and how to allow it.
local messages = require "moonbox.messages"
local pattern = require "moonbox.network.pattern"

local refusals = {}

local MOST_HOSTS = 5

---@param sandbox moonbox.Sandbox
---@param entry moonbox.NetworkDecision
---@param what string
---@return string?
local function advice(sandbox, entry, what)
  local rule = entry.rule or ""
  if rule == "private" then
    return "to allow it, add the address to networkPolicy.subnets.allow, or pin the name in networkPolicy.hosts"
  elseif rule == "no gateway" then
    return "the next call to the sandbox starts it again"
  elseif rule:find "^deny " or rule:find "^subnets%.deny " then
    return ("to allow it, take %s out of networkPolicy.%s"):format(rule:match " (.*)", rule:match "%S+")
  elseif rule ~= "allow" and rule ~= "deny-all" and rule ~= "hosts" then
    return nil
  elseif require("moonbox.network").base(sandbox._definition, sandbox._record.network) == "deny-all" then
    return ('to allow it, change the policy from "deny-all" to { allow = { "%s" } }'):format(what)
  end
  return ('to allow it, run with --allow %s, or add "%s" to networkPolicy.allow'):format(what, what)
end

---@param sandbox moonbox.Sandbox
---@param since integer
function refusals.explain(sandbox, since)
  local said, count = {}, 0
  for _, entry in ipairs(require("moonbox.network.log").read(sandbox, since)) do
    local what = pattern.join(entry.host, entry.port)
    -- Programs look up the names of addresses by the way, and do without.
    local matters = entry.decision ~= "allowed" and entry.kind ~= "port" and not entry.host:find "%.arpa$"
    if entry.decision == "allowed" and entry.reason and not said[what] then -- a secret was left out
      said[what] = true
      messages.say(("%s: %s"):format(what, entry.reason))
    elseif matters and not said[what] then
      said[what], count = true, count + 1
      local verb = entry.decision == "refused" and "the network policy refused"
        or "the gateway could not reach"
      if count <= MOST_HOSTS then
        messages.say(("%s %s: %s"):format(verb, what, entry.reason), advice(sandbox, entry, what))
      end
    end
  end
  if count > MOST_HOSTS then
    messages.say(("and %d more"):format(count - MOST_HOSTS))
  end
end

return refusals
