local arguments = require "moonbox.cli.arguments"

---@param options table
---@param wanted string
local function remove(options, wanted)
  local snapshots, target = require "moonbox.snapshots", require "moonbox.cli.target"
  local found = false
  if options.id or target.session(options) then
    local definition, id = target.locate(options)
    found = snapshots.delete(definition, wanted, id)
  elseif not snapshots.isId(wanted) then
    arguments.misuse(
      "a snapshot's name needs -s SESSION or --id ID",
      "its id, from `moonbox snapshots`, does not"
    )
  else
    local inventory = require "moonbox.inventory"
    for _, definition in ipairs(inventory.definitions(target.definitionForListing(options))) do
      found = snapshots.delete(definition, wanted) or found
    end
  end
  if not found then
    require("moonbox.messages").say "there is no such snapshot, so there is nothing to remove"
  end
end

---@type moonbox.Verb
return {
  summary = "save a sandbox's files, and print the snapshot's id",
  usage = "[NAME]",
  details = "Its processes stand still meanwhile. A snapshot outlives its sandbox.",
  sandbox = true,
  options = { { long = "rm", help = "remove the snapshot with this name or id instead" }, arguments.json },
  most = 1,
  main = function(options, words)
    if options.rm then
      return remove(
        options,
        words[1] or arguments.misuse "--rm needs a snapshot's name or id" --[[@as string]]
      )
    end
    local snapshot = require("moonbox.cli.target").find(options):snapshot(words[1])
    if options.json then
      return require("moonbox.cli.output").json(snapshot)
    end
    print(snapshot.id)
  end,
}
