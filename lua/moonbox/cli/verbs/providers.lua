local arguments = require "moonbox.cli.arguments"

---@type moonbox.Verb
return {
  summary = "list the providers and what each can do",
  options = { arguments.file, arguments.json },
  main = function(options)
    local registry, messages = require "moonbox.registry", require "moonbox.messages"
    require("moonbox.cli.target").definitionForListing(options)
    local providers = {}
    for index, name in ipairs(registry.names()) do
      local ok, definition = pcall(require("moonbox.definition").bare, name)
      local problem = not ok and require("moonbox.errors").messageOf(definition) or nil
      providers[index] =
        { name = name, capabilities = ok and definition.provider.capabilities or {}, problem = problem }
    end
    for _, failure in ipairs(require("moonbox.plugins").load()) do
      messages.say(failure)
    end
    require("moonbox.cli.output").listing(
      options,
      providers,
      { "PROVIDER", "CAPABILITIES" },
      function(provider)
        local names = {}
        for name, present in pairs(provider.capabilities) do
          names[#names + 1] = present and name or nil
        end
        table.sort(names)
        return { provider.name, provider.problem or table.concat(names, " ") }
      end
    )
  end,
}
