local arguments = require "moonbox.cli.arguments"

---@type moonbox.Verb
return {
  summary = "check a definition, and start nothing",
  options = { arguments.file, arguments.provider },
  main = function(options)
    local definition = require("moonbox.cli.target").definition(options)
    definition:check()
    print(
      ("%s is valid for the provider %s"):format(
        definition.file or "the default definition",
        definition.providerName
      )
    )
  end,
}
