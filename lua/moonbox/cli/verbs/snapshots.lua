local arguments = require "moonbox.cli.arguments"
local output = require "moonbox.cli.output"
local tables = require "moonbox.tables"

---@type moonbox.Verb
return {
  summary = "list snapshots",
  details = "With -s or --id, only those of that sandbox, which may be gone.",
  sandbox = true,
  options = { arguments.json },
  main = function(options)
    local snapshots, target = require "moonbox.snapshots", require "moonbox.cli.target"
    local found = {}
    if options.id or target.session(options) then
      local definition, id = target.locate(options)
      found = snapshots.list(definition, { sandbox = id })
    else
      local given = target.definitionForListing(options)
      for _, definition in ipairs(require("moonbox.inventory").definitions(given)) do
        tables.append(found, snapshots.list(definition, { scope = options.file and given and given.scope }))
      end
    end
    output.listing(options, found, { "ID", "NAME", "SESSION", "SANDBOX", "CREATED" }, function(snapshot)
      return {
        snapshot.id,
        snapshot.name or "-",
        snapshot.session or "-",
        snapshot.sandbox,
        output.time(snapshot.createdAt),
      }
    end)
  end,
}
