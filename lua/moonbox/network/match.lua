---Finds the rule that applies to a request.
local url = require "moonbox.network.url"

local match = {}

---@type table<moonbox.Matcher, moonbox.extension.Regex>
local compiled = setmetatable({}, { __mode = "k" })

---@param matcher? moonbox.Matcher
---@param text string
---@param ignoresCase? boolean The text is then in lower case.
---@return boolean
local function holds(matcher, text, ignoresCase)
  if not matcher then
    return true
  elseif matcher.regex then
    compiled[matcher] = compiled[matcher]
      or assert(require("moonbox.extension.gateway").regex((ignoresCase and "(?i)" or "") .. matcher.regex))
    return compiled[matcher]:test(text)
  end
  local wanted = matcher.exact or matcher.startsWith --[[@as string]]
  return (matcher.exact and text or text:sub(1, #wanted)) == (ignoresCase and wanted:lower() or wanted)
end

---@param wanted { key?: moonbox.Matcher, value?: moonbox.Matcher }[]
---@param items string[] Each key, then its value.
---@param ignoresCase? boolean Of keys.
---@return boolean
local function allPairsHold(wanted, items, ignoresCase)
  for _, pair in ipairs(wanted) do
    local found = false
    for index = 1, #items, 2 do
      local key = ignoresCase and items[index]:lower() or items[index]
      found = found or (holds(pair.key, key, ignoresCase) and holds(pair.value, items[index + 1]))
    end
    if not found then
      return false
    end
  end
  return true
end

---@param query? string
---@return string[]
local function queryItems(query)
  local items = {}
  for key, value in (query or ""):gsub("+", " "):gmatch "%f[^&\0]([^&=]*)=?([^&]*)" do
    items[#items + 1], items[#items + 2] = url.decode(key), url.decode(value)
  end
  return items
end

---A server would serve "/v1/../admin" as "/admin", so such a path is not under "/v1/".
---@param path string
---@return boolean
function match.climbs(path)
  return (url.decode(path) .. "/"):find "[/\\]%.%.[/\\;]" ~= nil
end

---@param rules moonbox.NetworkRule[]
---@param request { method: string, path: string, query?: string, fields: string[] }
---@return moonbox.NetworkRule?
---@return integer? position
function match.first(rules, request)
  for position, rule in ipairs(rules) do
    local wanted = rule.match or {}
    local methodHolds = not wanted.method
    for _, method in ipairs(wanted.method or {}) do
      methodHolds = methodHolds or method == request.method
    end
    if
      methodHolds
      and (not wanted.path or (holds(wanted.path, request.path) and not match.climbs(request.path)))
      and (not wanted.queryString or allPairsHold(wanted.queryString, queryItems(request.query)))
      and (not wanted.headers or allPairsHold(wanted.headers, request.fields, true))
    then
      return rule, position
    end
  end
end

return match
