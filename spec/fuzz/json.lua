-- Decodes any bytes as JSON. What is accepted comes back the same through encoding.
local fuzzing = require "spec.support.fuzzing"
local json = require "moonbox.core.json"

return function(bytes)
  local decoded, value = fuzzing.attempt(json.decode, bytes)
  local encoded, text = fuzzing.attempt(json.encode, value)
  if decoded and encoded then -- a number can be too large to write
    assert(json.encode(json.decode(text)) == text, text)
  end
end
