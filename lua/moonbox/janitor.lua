---A process that destroys a scoped sandbox if its caller dies without doing so.
local child = require "moonbox.core.child"
local json = require "moonbox.core.json"
local registry = require "moonbox.registry"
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
---@param withHooks? boolean
---@return table? # How another process gets the same provider, if it can.
function janitor.recipe(definition, withHooks)
  if not registry.isInstalled(definition.providerName) or (withHooks and definition.loadable) then
    return definition.loadable and { file = definition.file, flags = definition.flags } or nil
  end
  local options = {}
  for key, value in pairs(definition.written) do
    if key ~= "networkPolicy" and key ~= "envs" and pcall(json.encode, value) then
      options[key] = value
    end
  end
  options.directory = options.directory and definition.directory
  return { provider = definition.providerName, options = options }
end

---@param definition moonbox.Definition
---@param id string
---@return { dismiss: fun() }? # Nil for a provider that only this script knows.
function janitor.hire(definition, id)
  local how = janitor.recipe(definition)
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

---@param how table
---@return moonbox.Definition
function janitor.follow(how)
  local definition = require "moonbox.definition"
  if how.file then
    return definition.loadFile(how.file, true):_with(how.flags)
  end
  return definition.bare(how.provider, how.options)
end

---The janitor's own life: takes orders until the caller is gone, then destroys what is left. It sweeps
---for earlier callers at first, and for its own at the end.
function janitor.serve()
  local debris = require "moonbox.debris"
  local charges, swept = {}, {} ---@type table, table<string, moonbox.Definition>
  for line in io.stdin:lines() do
    local whole, order = pcall(json.decode, line)
    if whole then
      -- The definition is loaded now, while its file is still the one that the caller ran.
      local ok, definition = pcall(janitor.follow, order.recipe)
      charges[order.key] = order.recipe and ok and { definition = definition, id = order.id } or nil
      if charges[order.key] and not swept[definition.directory] then
        swept[definition.directory] = definition
        debris.sweep(definition)
      end
    end
  end
  for _, charge in pairs(charges) do
    pcall(require("moonbox.removal").destroy, charge.definition, charge.id)
  end
  for _, definition in pairs(swept) do
    debris.sweep(definition)
  end
end

return janitor
