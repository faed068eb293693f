---Who may make a request, and which sandbox it is about.
local Lease = require "moonbox.serve.lease"
local accounts = require "moonbox.serve.accounts"
local extension = require "moonbox.extension.server"
local refusals = require "moonbox.serve.refusals"
local system = require "moonbox.core.system"
local usage = require "moonbox.serve.usage"
local wire = require "moonbox.serve.wire"

local access = {}

local ENVD_PORT = "49983"
local LONGEST_SIGNED_TEXT = 8192 -- it is hashed once for each sandbox

---For the control plane.
---@param request moonbox.serve.Request
function access.byKey(request)
  local headers = request.headers
  local given = headers["x-api-key"] or (headers.authorization or ""):match "^[Bb]earer +(%S+)$"
  if not extension.isSameSecret(request.server.key, given) then
    refusals.raise(401, given and "the API key is wrong" or "the request needs the API key in X-API-Key")
  end
  local id = request.parameters.sandboxID
  request.lease = id and (request.server.fleet:find(id) or error(Lease.missing(id)))
end

---Older SDKs send only the token with a file or a health check.
---@param request moonbox.serve.Request
---@param token string
---@return string id
local function ownerOf(request, token)
  return request.server.fleet:search(function(terms)
    return extension.isSameSecret(terms.token, token)
  end) or error(refusals.gone())
end

---@param request moonbox.serve.Request
---@return moonbox.serve.Lease
function access.namedSandbox(request)
  local token = request.headers["x-access-token"]
  local id = request.headers["e2b-sandbox-id"] or token and ownerOf(request, token)
  if not id then
    refusals.raise(401, "the request needs the headers E2b-Sandbox-Id and X-Access-Token")
  elseif (request.headers["e2b-sandbox-port"] or ENVD_PORT) ~= ENVD_PORT then
    refusals.raise(501, "the server does not forward to a sandbox's ports", "use POST /sandboxes/ID/ports")
  end
  return request.server.fleet:find(id) or error(refusals.gone())
end

---For envd.
---@param request moonbox.serve.Request
function access.byToken(request)
  local lease = access.namedSandbox(request)
  if not extension.isSameSecret(lease.terms.token, request.headers["x-access-token"]) then
    refusals.raise(401, "X-Access-Token is missing or wrong")
  end
  request.lease, request.user = lease, accounts.userOf(request)
end

---For envd's /files. A signed URL does not name its sandbox, so each token is tried.
---@param request moonbox.serve.Request
function access.byTokenOrSignature(request)
  local query = request.query
  if not query.signature or request.headers["x-access-token"] then
    return access.byToken(request)
  end
  local expiry = wire.wholeNumber(request, "signature_expiration")
  local head = ("%s:%s:%s:"):format(
    query.path or "",
    request.method == "GET" and "read" or "write",
    query.username or ""
  )
  local tail, given = expiry and ":" .. expiry or "", query.signature:gsub(" ", "+")
  local id = #head <= LONGEST_SIGNED_TEXT
    and request.server.fleet:search(function(terms)
      return extension.isSameSecret("v1_" .. extension.sha256Base64(head .. terms.token .. tail), given)
    end)
  if not id then
    refusals.raise(401, "the signature fits no sandbox")
  elseif expiry and expiry < system.time() // 1000 then
    refusals.raise(401, "signature is already expired")
  end
  -- Only the user that is signed counts, never the one in a header.
  request.user = query.username ~= "" and query.username or nil
  request.lease = request.server.fleet:find(id --[[@as string]]) or error(refusals.gone())
end

---Readies a request that works inside its sandbox. Pausing or killing the sandbox then cancels it.
---@param request moonbox.serve.Request
function access.enter(request)
  local lease = request.lease
  if lease.terms.paused and lease.terms.autoResume then
    local _ <close> = lease:hold()
    if lease.terms.paused then
      lease:renew(lease.terms.timeout)
      request.server.fleet:reschedule(lease)
    end
  elseif lease.terms.paused then
    error(Lease.whilePaused())
  end
  lease.requests[request] = true
  request.sandbox = lease:wake()
  usage.follow(lease)
end

return access
