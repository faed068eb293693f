---The few URLs that the gateway reads: `forwardURL`, proxies, and targets in absolute form.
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

---@param text string
---@return string
function url.decode(text)
  return (text:gsub("%%(%x%x)", function(digits)
    return string.char(tonumber(digits, 16))
  end))
end

return url
