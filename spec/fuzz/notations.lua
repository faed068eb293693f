-- Reads any bytes as a host pattern, a subnet, a URL, an image, a duration and a time. A pattern that is
-- accepted keeps its meaning in its normal spelling, and covers a host that is spelt like it.
local fuzzing = require "spec.support.fuzzing"
local pattern = require "moonbox.network.pattern"

local others = { "network.subnet", "network.url", "images.reference", "duration", "timestamp" }

return function(text)
  for _, name in ipairs(others) do
    fuzzing.attempt(require("moonbox." .. name).parse, text)
  end
  local parsed = pattern.parse(text)
  if parsed then
    local again = assert(pattern.parse(pattern.join(parsed.host, parsed.port)))
    assert(again.host == parsed.host and again.port == parsed.port and again.literals == parsed.literals)
    assert(pattern.covers(parsed, (parsed.host:gsub("%*", "x")), parsed.port))
  end
end
