local arguments = require "moonbox.cli.arguments"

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
          removed[#removed + 1] = { id = id, provider = place.provider }
        end
      end
    end
    require("moonbox.cli.output").listing(options, removed, { "REMOVED", "PROVIDER" }, function(item)
      return { item.id, item.provider }
    end)
  end,
}
