local arguments = require "moonbox.cli.arguments"

---A caller that is killed just as it claims or removes a folder leaves it empty.
---@param folder string
local function removeIfEmpty(folder)
  local fs = require "moonbox.core.fs"
  local function isEmpty()
    return #(fs.list(folder) or { "no folder" }) == 0
  end
  local lock <close> = isEmpty() and fs.tryLock(folder)
  if lock and isEmpty() then
    fs.remove(folder)
  end
end

---@type moonbox.Verb
return {
  summary = "remove what killed callers left half made, and print its ids",
  options = { arguments.file, arguments.json },
  main = function(options)
    local fs, inventory, store =
      require "moonbox.core.fs", require "moonbox.inventory", require "moonbox.store"
    local removed = {}
    for _, place in ipairs(inventory.places(require("moonbox.cli.target").definitionForListing(options))) do
      for _, id in ipairs(fs.list(place.directory) or {}) do
        local folder = place.directory .. "/" .. id
        local lock <close> = store.isUnfinished(folder) and fs.tryLock(folder)
        if lock and store.isUnfinished(folder) and pcall(inventory.definitionOf, place) then
          require("moonbox.lifecycle").destroy(inventory.definitionOf(place), id, lock)
          require("moonbox.sessions").forget(id)
          removed[#removed + 1] = { id = id, provider = place.provider }
        elseif store.isPrivate(folder) then
          removeIfEmpty(folder)
        end
      end
    end
    require("moonbox.cli.output").listing(options, removed, { "REMOVED", "PROVIDER" }, function(item)
      return { item.id, item.provider }
    end)
  end,
}
