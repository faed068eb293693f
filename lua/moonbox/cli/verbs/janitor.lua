---moonbox starts this itself; see `moonbox.janitor`.
local debris = require "moonbox.debris"
local json = require "moonbox.core.json"
local recipe = require "moonbox.companion.recipe"

---Takes orders until the caller is gone, then destroys what is left. It sweeps
---for earlier callers at first, and for its own at the end.
local function serve()
  local charges, swept = {}, {} ---@type table, table<string, moonbox.Definition>
  for line in io.stdin:lines() do
    local whole, order = pcall(json.decode, line)
    if whole then
      -- The definition is loaded now, while its file is still the one that the caller ran.
      local ok, definition = pcall(recipe.follow, order.recipe)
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

---@type moonbox.Verb
return { main = serve }
