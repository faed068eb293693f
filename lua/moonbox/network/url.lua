---URLs, for those who do not load libcurl. The gateway reads `forwardURL`, proxies, and targets in
---absolute form.
local pattern = require "moonbox.network.pattern"

local url = {}

---@class moonbox.Url
---@field scheme string In lower case.
---@field credentials? string As written before the "@".
---@field authority string
---@field host string Normalised.
---@field port? integer
---@field rest string The path, and all after it.

---@param text string
---@return moonbox.Url?
function url.parse(text)
  local scheme, authority, rest = text:match "^(%a[%w+.-]*)://([^/?#]*)(.*)$"
  if not scheme or text:find "[%c ]" then
    return nil
  end
  local credentials, after = authority:match "^(.*)@(.*)$"
  authority = after or authority
  local written, port = pattern.split(authority)
  local host = written and pattern.normalize(written)
  return host
    and {
      scheme = scheme:lower(),
      credentials = credentials,
      authority = authority,
      host = host,
      port = port,
      rest = rest,
    }
end

---Makes text safe as one segment of a path, or as a name or value of a query.
---@param text string|number|boolean
---@return string
function url.encode(text)
  return (tostring(text):gsub("[^%w._~-]", function(byte)
    return ("%%%02X"):format(byte:byte())
  end))
end

---@param text string
---@return string
function url.decode(text)
  return (text:gsub("%%(%x%x)", function(digits)
    return string.char(tonumber(digits, 16))
  end))
end

---Whether a host is this machine by its text alone, with no look-up.
---@param host string An IPv6 address may be in brackets.
---@return boolean
function url.isLoopback(host)
  return host == "localhost" or (host:find "^127%.%d+%.%d+%.%d+$" or host:find "^%[?::1%]?$") ~= nil
end

return url
