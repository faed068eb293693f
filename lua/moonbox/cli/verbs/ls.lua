local arguments = require "moonbox.cli.arguments"
local output = require "moonbox.cli.output"

---@type moonbox.Verb
return {
  summary = "list sandboxes",
  details = "With -f, only those of that definition.",
  options = { arguments.file, arguments.provider, arguments.json },
  main = function(options)
    local inventory, json = require "moonbox.inventory", require "moonbox.core.json"
    local definition = require("moonbox.cli.target").definitionForListing(options)
    local places = {}
    for _, place in ipairs(inventory.places(definition)) do
      places[#places + 1] = inventory.isOf(place, options.provider) and place or nil
    end
    local listings = inventory.list(places, options.file and definition and definition.scope)
    for _, listing in ipairs(options.json and listings or {}) do
      rawset(listing, "session", listing.session or json.null)
    end
    output.listing(
      options,
      listings,
      { "ID", "SESSION", "PROVIDER", "STATE", "DEFINITION" },
      function(listing)
        return {
          listing.id,
          listing.session or "-",
          listing.provider,
          listing.state,
          listing.definition or "-",
        }
      end
    )
  end,
}
