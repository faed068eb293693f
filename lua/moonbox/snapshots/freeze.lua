---Holds a guest's processes still for a while.
local transport = require "moonbox.transport"

---The guest lets them go on when the channel closes, so also when this process is killed.
---@generic T
---@param link moonbox.Transport
---@param body fun(): T
---@return T
return function(link, body)
  local channel <close> = link:open "freeze"
  transport.expect(channel, "item")
  local result = body()
  channel:finish()
  transport.expect(channel, "done")
  return result
end
