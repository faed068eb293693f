---Hires the process that destroys a scoped sandbox if its caller dies without doing so.
local child = require "moonbox.core.child"
local json = require "moonbox.core.json"
local recipe = require "moonbox.companion.recipe"
local streams = require "moonbox.core.stream"
local system = require "moonbox.core.system"

local janitor = {}

---All of a caller's scoped sandboxes share one janitor, which reads a line for each change.
---@type { process: moonbox.core.Child, orders: moonbox.core.Stream, count: integer, turn: moonbox.Mutex }?
local hired

---@param order table
local function send(order)
  local current = assert(hired)
  local _ <close> = current.turn:hold()
  require("moonbox.tasks").shielded(pcall, current.orders.write, current.orders, json.encode(order) .. "\n")
end

---@param definition moonbox.Definition
---@param id string
---@return { dismiss: fun() }? # Nil for a provider that only this script knows.
function janitor.hire(definition, id)
  local how = recipe.of(definition)
  if not how then
    return nil
  end
  if not hired then
    local input <close>, orders = streams.pipe()
    local process =
      child.spawn { argv = { system.executable(), "janitor" }, streams = { input, false, false } }
    hired = { process = process, orders = orders, count = 0, turn = require("moonbox.tasks").mutex() }
  end
  local key = system.randomHex(16) ---@type string?
  hired.count = hired.count + 1
  send { key = key, id = id, recipe = how }
  return {
    dismiss = function()
      if key then
        send { key = key }
        key, hired.count = nil, hired.count - 1
      end
    end,
  }
end

---Ends the janitor if it has nothing left to look after.
function janitor.release()
  if hired and hired.count == 0 then
    hired.process:kill()
    hired = nil
  end
end

return janitor
