---For a guest that is not PID 1: if it is killed, its processes go on.
local child = require "moonbox.core.child"
local tasks = require "moonbox.tasks"

local leftovers = {}

local SIGKILL = 9

---@param folder string
function leftovers.kill(folder)
  local mark = require("moonbox.host.guest").mark(folder)
  tasks.within(10000, "while the sandbox's processes are killed", function()
    tasks.poll(function()
      return child.signalMarked(mark, SIGKILL) == 0
    end)
  end)
end

return leftovers
