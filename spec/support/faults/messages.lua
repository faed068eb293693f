-- Iterates over the lines of a stream, which are JSON.
local moonbox = require "moonbox"

return function(stream)
  local held = ""
  return function()
    while not held:find "\n" do
      local chunk = stream:read()
      if not chunk then
        return nil
      end
      held = held .. chunk
    end
    local line
    line, held = held:match "^(.-)\n(.*)$"
    return moonbox.json.decode(line)
  end
end
