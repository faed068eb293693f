---Network policies as Daytona's three settings, and back. It can block everything, or allow either
---names or IPv4 ranges.
local addresses = require "moonbox.core.address"
local egress = require "moonbox.hosted.egress"
local moonbox = require "moonbox"
local tables = require "moonbox.tables"

local network = {}

---@param feature string
---@param advice string
local function refuse(feature, advice)
  egress.refuse("daytona", feature, advice)
end

---Daytona's `*.example.com` also covers example.com.
---@param names string[]
local function checkWildcards(names)
  local listed = "," .. table.concat(names, ",") .. ","
  for _, name in ipairs(names) do
    local parent = name:match "^%*%.(.*)$"
    if parent and not listed:find("," .. parent .. ",", 1, true) then
      refuse(("%s without %s"):format(name, parent), "on Daytona the pattern covers both: allow both")
    end
  end
end

---@param policy moonbox.NetworkPolicy
---@return { networkBlockAll: boolean, networkAllowList?: string, domainAllowList?: string }
function network.encode(policy)
  local plan = egress.plan("daytona", policy)
  local names, ranges = {}, tables.joined({}, plan.open and {} or plan.subnets.allow)
  for _, host in ipairs(plan.allowed) do
    table.insert((addresses.parse(host) or host:find ":") and ranges or names, host)
  end
  for index, range in ipairs(ranges) do
    if range:find ":" then
      refuse("the IPv6 range " .. range, "Daytona takes only IPv4 ranges")
    end
    ranges[index] = range:find "/" and range or range .. "/32"
  end
  local denies = type(policy) == "table" and (policy.deny or {})[1]
  if next(plan.headers) then
    refuse("headers", "use a provider that adds them, such as native, blaxel or e2b")
  elseif
    plan.denied[1]
    or denies and ranges[1]
    or plan.subnets.deny[1] and (plan.open or names[1] or ranges[1])
  then
    refuse("a denial", "Daytona only allows: list no more than what is allowed")
  elseif names[1] and ranges[1] then
    refuse("names beside addresses or subnets", "Daytona takes one kind at a time")
  end
  checkWildcards(names)
  return {
    networkBlockAll = not (plan.open or names[1] or ranges[1]),
    networkAllowList = ranges[1] and table.concat(ranges, ","),
    domainAllowList = names[1] and table.concat(names, ","),
  }
end

---@param text any
---@return string[]? # Nil for none.
local function itemsOf(text)
  local items = tables.collect((type(text) == "string" and text or ""):gmatch "[^,%s]+")
  table.sort(items)
  return items[1] and items
end

---@param record table As Daytona describes a sandbox.
---@return moonbox.NetworkPolicy
function network.decode(record)
  local names, ranges = itemsOf(record.domainAllowList), itemsOf(record.networkAllowList)
  return record.networkBlockAll and "deny-all"
    or (names or ranges) and { allow = names or {}, subnets = ranges and { allow = ranges } }
    or "allow-all"
end

network.HINT = "on the tiers 1 and 2, Daytona keeps to a list of hosts of its own"

---An older or self-hosted Daytona drops the settings that it does not know.
---@param sent table
---@param record table
function network.confirm(sent, record)
  local canonical = require("moonbox.identity").canonical
  if canonical(network.decode(sent)) ~= canonical(network.decode(record)) then
    moonbox.errors.raise("capability_unsupported", "Daytona has not taken the network policy", network.HINT)
  end
end

return network
