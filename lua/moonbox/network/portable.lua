---A policy as plain data, which can be stored and sent to a keeper. What must not be stored, or
---cannot be, is taken out and leaves `{ held = KEY }` in its place.
local errors = require "moonbox.errors"
local policy = require "moonbox.network.policy"

local portable = {}

portable.HOOK = "onRequest"

---@param value any
---@return any
local function copy(value)
  if type(value) ~= "table" then
    return value
  end
  local result = {}
  for key, item in pairs(value) do
    result[key] = copy(item)
  end
  return result
end

---JSON has no table that is both a list and a map.
---@param value moonbox.PolicyTable
---@return table
local function uniformAllowList(value)
  local list, map, hasRules = {}, {}, false
  policy.eachAllowed(value, function(text, rules)
    list[#list + 1], map[text] = text, rules[1] and rules or map[text] or rules
    hasRules = hasRules or rules[1] ~= nil
  end)
  if #list ~= #value.allow then
    table.sort(list)
  end
  return hasRules and map or list
end

---Can be repeated on its own result.
---@param value moonbox.NetworkPolicy
---@param definition moonbox.Definition Relative paths start at its file.
---@param holdsText? boolean Takes out the headers' plain values too: they may be secrets.
---@return moonbox.NetworkPolicy
---@return table<string, string|function> held
function portable.make(value, definition, holdsText)
  if type(value) == "string" then
    return value, {}
  end
  local made, held = copy(value), {}
  made.allow = made.allow and uniformAllowList(made)
  made.caFile = made.caFile and definition:resolvePath(made.caFile)
  if type(made.onRequest) == "function" then
    made.onRequest, held[portable.HOOK] = { held = portable.HOOK }, made.onRequest
  end
  portable.eachHeader(made, function(header, key)
    if type(header) == "string" and holdsText then
      held[key] = header
      return { held = key, text = true }
    elseif type(header) == "table" and header.compute then
      held[key] = header.compute
      return { held = key, format = header.format }
    end
  end)
  return made, held
end

---As `rules.eachHeader`, for all of a policy.
---@param value moonbox.NetworkPolicy
---@param visit fun(header: any, key: string): any
function portable.eachHeader(value, visit)
  policy.eachAllowed(value, function(text, rules)
    if rules[1] then
      require("moonbox.network.rules").eachHeader(rules, function(header, place)
        return visit(header, text .. " " .. place)
      end)
    end
  end)
end

---The form in which a policy that is set later is stored.
---@param value moonbox.NetworkPolicy
---@param definition moonbox.Definition
---@return moonbox.NetworkPolicy
function portable.forStoring(value, definition)
  local made, held = portable.make(value, definition)
  if next(held) then
    errors.raise(
      "invalid_options",
      "a policy that is set later is stored, so it cannot hold a function",
      "put onRequest and moonbox.secret(function) in the definition's own networkPolicy"
    )
  end
  return made
end

---The text of the policy's caFile.
---@param value moonbox.NetworkPolicy A portable one.
---@return string?
function portable.roots(value)
  local path = type(value) == "table" and value.caFile
  if not path then
    return nil
  end
  local text = require("moonbox.core.fs").readFile(path, 4 << 20)
    or error(errors.new("invalid_options", "the network policy's caFile does not exist: " .. path))
  -- Only these go on: the file may hold a key as well, and the roots are shown to the sandbox.
  local blocks = {}
  for body in text:gmatch "%-%-%-%-%-BEGIN CERTIFICATE%-%-%-%-%-([%w%s+/=]*)%-%-%-%-%-END CERTIFICATE%-" do
    local lines = body:gsub("%s", ""):gsub(("."):rep(64), "%0\n"):gsub("\n$", "")
    blocks[#blocks + 1] = "-----BEGIN CERTIFICATE-----\n" .. lines .. "\n-----END CERTIFICATE-----\n"
  end
  if #blocks == 0 then
    errors.raise("invalid_options", "the network policy's caFile holds no PEM certificate: " .. path)
  end
  return table.concat(blocks)
end

return portable
