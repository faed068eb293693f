---The grammar of a host's rules.
local schema = require "moonbox.schema"
local secret = require "moonbox.network.secret"

local rules = {}

---@alias moonbox.Matcher { exact?: string, startsWith?: string, regex?: string }

---@class moonbox.RequestMatch
---@field method? string[]
---@field path? moonbox.Matcher
---@field queryString? { key?: moonbox.Matcher, value?: moonbox.Matcher }[]
---@field headers? { key?: moonbox.Matcher, value?: moonbox.Matcher }[]

---@class moonbox.NetworkRule
---@field match? moonbox.RequestMatch
---@field transform? { headers?: table<string, string|moonbox.Secret> }[]
---@field forwardURL? string
---@field plainHttp? boolean Its secrets may go over HTTP without TLS.

local TOKEN = "^[%w!#$%%&'*+.^_`|~-]+$"

---The gateway writes these itself, and a wrong one would cut a request in the wrong place.
local framingHeaders = {
  ["content-length"] = true,
  ["transfer-encoding"] = true,
  connection = true,
  upgrade = true,
  te = true,
  ["keep-alive"] = true,
}

---@type moonbox.Rule
local function matcher(value, path)
  schema.check(value, { exact = "string", startsWith = "string", regex = "string" }, path)
  if next(value) == nil or next(value, (next(value))) ~= nil then
    schema.fail(path, "must have exactly one of exact, startsWith and regex")
  elseif value.regex then
    local regex, problem = require("moonbox.extension.gateway").regex(value.regex)
    if not regex then
      schema.fail(path, "has a malformed regex: " .. problem)
    end
  end
end

local pairList = schema.list { key = matcher, value = matcher }

---@type moonbox.Rule
local function method(value)
  return not (type(value) == "string" and value:find "^[%u-]+$") and 'a method in capitals, such as "GET"'
    or nil
end

local headerValues = schema.map(function(value, path)
  if type(value) == "string" and value:find "[\0-\8\10-\31\127]" then
    schema.fail(path, "has a line break or another control character")
  end
  return type(value) ~= "string" and not secret.is(value) and "a string or moonbox.secret(...)" or nil
end)

---@type moonbox.Rule
local function headers(value, path)
  schema.check(value, headerValues, path)
  local seen = {}
  for name in pairs(value) do
    if not name:find(TOKEN) then
      schema.fail(path, ("has %q, which cannot be the name of a header"):format(name))
    elseif framingHeaders[name:lower()] then
      schema.fail(path, ("has %s, which only the gateway may set"):format(name))
    elseif seen[name:lower()] then
      schema.fail(path, ("has %s twice"):format(name:lower()))
    end
    seen[name:lower()] = true
  end
end

---@type moonbox.Rule
local function forwardUrl(value, path)
  schema.check(value, "string", path)
  local parsed = require("moonbox.network.url").parse(value)
  if not parsed or parsed.scheme ~= "https" or parsed.credentials or parsed.rest:find "[?#]" then
    schema.fail(path, "must be an https URL with no user, query or fragment")
  end
end

local fields = {
  match = { method = schema.list(method), path = matcher, queryString = pairList, headers = pairList },
  transform = schema.list { headers = headers },
  forwardURL = forwardUrl,
  plainHttp = "boolean",
}

rules.list = schema.list(function(value, path)
  schema.check(value, fields, path)
  if (value.transform == nil) == (value.forwardURL == nil) then
    schema.fail(path, "must have either transform or forwardURL")
  end
end)

---Calls `visit` for each header that the rules set, and sets what it returns, if anything.
---@param list moonbox.NetworkRule[]
---@param visit fun(value: any, place: string): any
function rules.eachHeader(list, visit)
  for ruleIndex, rule in ipairs(list) do
    for index, transform in ipairs(rule.transform or {}) do
      for name, value in pairs(transform.headers or {}) do
        transform.headers[name] = visit(value, ("%d %d %s"):format(ruleIndex, index, name)) or value
      end
    end
  end
end

return rules
