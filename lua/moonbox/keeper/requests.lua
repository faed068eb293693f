---Answers the gateway's questions about HTTP requests: whether one may go, where to, and with what.
local errors = require "moonbox.errors"
local pattern = require "moonbox.network.pattern"
local portable = require "moonbox.network.portable"
local route = require "moonbox.keeper.route"
local secret = require "moonbox.network.secret"
local tables = require "moonbox.tables"
local tasks = require "moonbox.tasks"
local url = require "moonbox.network.url"

local requests = {}

---What `onRequest` is given. The rules have not been applied to it.
---@class moonbox.EgressRequest
---@field method string
---@field scheme "http"|"https"
---@field host string
---@field port integer
---@field path string
---@field query? string
---@field url string
---@field headers table<string, string> By lower-case name; repeated ones are joined by ", ".

---@class moonbox.GatewayRequest: moonbox.GatewayEvent
---@field host string
---@field port integer
---@field path string
---@field query? string

local FUNCTION_PATIENCE_MS = 30000
local BAD_REQUEST, FORBIDDEN, BAD_GATEWAY = 400, 403, 502
local HTTPS_PORT = 443

---@param rule string
---@param reason string
---@param status? integer
local function refuse(rule, reason, status)
  error { allowed = false, rule = rule, reason = reason, status = status }
end

---@param keeper moonbox.Keeper
---@param key string
---@param request? table
---@return boolean ok
---@return any result
local function call(keeper, key, request)
  return pcall(tasks.within, FUNCTION_PATIENCE_MS, "in a function of the policy", function()
    return keeper.call(key, request)
  end)
end

---Settles which host the request is for. A target in absolute form beats the Host header.
---@param request moonbox.GatewayRequest
---@param flow moonbox.Flow
local function readTarget(request, flow)
  local absolute = request.target and url.parse(request.target)
  if request.method == "CONNECT" or not request.target then
    refuse("name", "CONNECT could reach another host")
  elseif absolute and not absolute.credentials then
    request.authority, request.target = absolute.authority, absolute.rest:gsub("^/?", "/", 1)
  elseif request.target:sub(1, 1) ~= "/" and request.target ~= "*" then
    refuse("protocol", "the request's target is malformed", BAD_REQUEST)
  end
  request.authority = request.authority or pattern.join(flow.host, flow.port)
  local written = pattern.split(request.authority)
  local host = written and pattern.normalize(written)
  if not host then
    refuse("protocol", "the request's Host is malformed", BAD_REQUEST)
  end
  request.host, request.port = assert(host), flow.port
  request.path, request.query = request.target:match "^[^?#]*", request.target:match "^[^?#]*%?([^#]*)"
end

---@param keeper moonbox.Keeper
---@param request moonbox.GatewayRequest
local function consultHook(keeper, request)
  local headers, scheme = { host = request.authority }, request.secure and "https" or "http"
  for index = 1, #request.fields, 2 do
    local name, value = request.fields[index]:lower(), request.fields[index + 1]
    headers[name] = headers[name] and headers[name] .. ", " .. value or value
  end
  local ok, result = call(keeper, portable.HOOK, {
    method = request.method:upper(), -- many servers take "delete" for DELETE
    scheme = scheme,
    host = request.host,
    port = request.port,
    path = request.path,
    query = request.query,
    url = scheme .. "://" .. request.authority .. request.target,
    headers = headers,
  })
  if not ok then
    error {
      allowed = false,
      rule = "onRequest",
      reason = "onRequest failed: " .. errors.messageOf(result),
      private = true,
    }
  elseif not result then
    refuse("onRequest", "onRequest did not allow it")
  end
end

---What went wrong in a function is left out, since its message may hold the secret.
---@param keeper moonbox.Keeper
---@param name string
---@param header string|table
---@return string
local function valueOf(keeper, name, header)
  if type(header) == "string" then
    return header
  end
  local value
  if header.variable then
    value = keeper.variables[header.variable]
      or refuse("secret", ("the secret %s is not set in the host's environment"):format(header.variable))
  elseif header.text then
    return keeper.texts[header.held]
      or refuse("secret", ("the value of %s needs a caller with the sandbox's definition"):format(name))
  else
    local ok, result = call(keeper, header.held)
    value = ok and type(result) == "string" and result
      or refuse("secret", ("the function for the header %s failed, or gave no string"):format(name))
  end
  value = secret.trimmed(value)
    or refuse("secret", ("the secret for the header %s is empty, or has a line break in it"):format(name))
  return secret.formatted(value --[[@as string]], header.format)
end

---@param name string
---@param header string|table
---@return boolean
local function isCredential(name, header)
  return secret.isCredentialName(name) or type(header) == "table" and not header.text
end

---@param keeper moonbox.Keeper
---@param rule moonbox.NetworkRule
---@param request moonbox.GatewayRequest
---@param answer table
---@return string? # What was left undone.
local function transform(keeper, rule, request, answer)
  local remark
  for _, step in ipairs(rule.transform or {}) do
    for name, header in pairs(step.headers or {}) do
      local isSecret = isCredential(name, header)
      if isSecret and request.method == "TRACE" then
        remark = "no secret is added to TRACE, which would echo it"
      elseif isSecret and not (request.secure or rule.plainHttp) then
        remark = "no secret is added over plain HTTP unless the rule has plainHttp = true"
      elseif name:lower() == "host" then
        answer.authority = valueOf(keeper, name, header)
      else
        tables.append(answer.fields, { name, valueOf(keeper, name, header) })
      end
    end
  end
  return remark
end

---@param keeper moonbox.Keeper
---@param host string
---@param port integer
---@param tlsName? string
---@return moonbox.Route
local function routeTo(keeper, host, port, tlsName)
  local found, problem = route.find(keeper, host, port, tlsName and "tcp" or "http")
  if not found then
    error(problem, 0)
  end
  found.tls, found.key = tlsName, tlsName and tlsName .. " " .. found.key or found.key
  return found
end

---The headers are those that eve's forwarding uses.
---@param keeper moonbox.Keeper
---@param address string
---@param request moonbox.GatewayRequest
---@return table
local function forward(keeper, address, request)
  local to = assert(url.parse(address))
  if require("moonbox.network.match").climbs(request.path) or request.target == "*" then
    refuse("protocol", "the request's path would leave the forwardURL", BAD_REQUEST)
  end
  return {
    route = routeTo(keeper, to.host, to.port or HTTPS_PORT, to.host),
    authority = to.authority,
    target = to.rest:gsub("/$", "") .. request.target,
    -- stylua: ignore
    fields = {
      "vercel-forwarded-host", request.host,
      "vercel-forwarded-scheme", request.secure and "https" or "http",
      "vercel-forwarded-port", tostring(request.port),
      "vercel-forwarded-path", request.target,
    },
  }
end

---@param keeper moonbox.Keeper
---@param flow moonbox.Flow
---@param request moonbox.GatewayRequest
---@return table answer
---@return moonbox.Verdict
local function decide(keeper, flow, request)
  local judge, verdict = keeper:currentJudge(), assert(flow.verdict)
  local refusal = judge:otherName(verdict, flow.host, request.host, flow.port)
  if refusal then
    error(refusal)
  elseif judge.hasHook then
    consultHook(keeper, request)
  end
  local rule, position
  if verdict.rules then
    rule, position = require("moonbox.network.match").first(verdict.rules, request)
  end
  local outcome =
    { allowed = true, rule = rule and ("%s, rule %d"):format(verdict.rule, position) or verdict.rule }
  if rule and rule.forwardURL then
    return forward(keeper, rule.forwardURL, request), outcome
  end
  local found =
    routeTo(keeper, flow.host, flow.port, request.secure and (flow.serverName or flow.host) or nil)
  local answer = { route = found, authority = request.authority, target = request.target, fields = {} }
  found.http2 = request.http2
  if found.proxy then
    answer.target = "http://"
      .. pattern.join(flow.host, flow.port ~= 80 and flow.port or nil)
      .. request.target
    answer.fields = found.proxy.authorization and { "Proxy-Authorization", found.proxy.authorization } or {}
  end
  outcome.reason = rule and transform(keeper, rule, request, answer)
  return answer, outcome
end

---@param traffic moonbox.Traffic
---@param event moonbox.GatewayEvent
---@return table?
function requests.answer(traffic, event)
  local keeper, flow, request = traffic.keeper, traffic.flows[event.flow], event --[[@as moonbox.GatewayRequest]]
  if not flow then
    return nil
  end
  local judge = keeper:currentJudge()
  local ok, answer, outcome = pcall(function()
    readTarget(request, flow)
    return decide(keeper, flow, request)
  end)
  if judge ~= keeper:currentJudge() then
    return requests.answer(traffic, event)
  end
  if not ok then
    outcome = errors.is(answer) and answer.message or answer --[[@as any]]
    local why = type(outcome) == "string" and outcome
      or outcome.private and "onRequest failed"
      or outcome.reason
    answer = {
      status = type(outcome) == "string" and BAD_GATEWAY or outcome.status or FORBIDDEN,
      text = ("no request to %s: %s"):format(request.host or flow.host, why),
    }
  end
  local entry = { kind = "request", host = request.host or flow.host, port = flow.port }
  entry.method, entry.path = request.method, request.path
  traffic:log(entry, outcome)
  return answer
end

return requests
