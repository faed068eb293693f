---The host's own proxy, as its usual variables name it.
local addresses = require "moonbox.core.address"
local pattern = require "moonbox.network.pattern"
local subnet = require "moonbox.network.subnet"
local url = require "moonbox.network.url"

local proxy = {}

---@class moonbox.Proxy
---@field host string
---@field port integer
---@field authorization? string

local DEFAULT_PORT = 1080 -- as curl has it

---@param variables table<string, string>
---@param name string
---@return string?
local function setting(variables, name)
  return variables[name] or variables[name:upper()]
end

---@param list string
---@param host string
---@param port integer
---@return boolean
local function isExempt(list, host, port)
  local address = addresses.parse(host)
  for item in list:gmatch "[^,%s]+" do
    local range = address and subnet.parse(item)
    local written, onlyPort = pattern.split(item)
    local domain = written and pattern.normalize((written:gsub("^%*?%.", "")))
    local isUnder = domain and ("." .. host):sub(-#domain - 1) == "." .. domain
    if
      item == "*"
      or (isUnder and (onlyPort or port) == port)
      or (address and range and subnet.contains(range, address))
    then
      return true
    end
  end
  return false
end

---Gives nil for a direct connection, and false with a reason for a proxy that cannot be used.
---@param variables table<string, string>
---@param host string
---@param port integer
---@param isPlainHttp? boolean
---@return moonbox.Proxy|false|nil
---@return string? problem
function proxy.choose(variables, host, port, isPlainHttp)
  local name = isPlainHttp and "http_proxy" or "https_proxy"
  name = setting(variables, name) and name or "all_proxy"
  local text = setting(variables, name)
  if not text or isExempt(setting(variables, "no_proxy") or "", host, port) then
    return nil
  end
  local parsed = url.parse(text:find "://" and text or "http://" .. text)
  if not parsed or parsed.scheme ~= "http" then
    return false, ("the host's %s is no http:// URL, and the gateway can use no other kind"):format(name)
  end
  local credentials = parsed.credentials
  return {
    host = parsed.host,
    port = parsed.port or DEFAULT_PORT,
    authorization = credentials and "Basic " .. require("moonbox.extension.base64").encode(
      url.decode(credentials:find ":" and credentials or credentials .. ":")
    ),
  }
end

return proxy
