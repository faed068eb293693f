---@type moonbox.Verb
return {
  summary = "describe a sandbox, as JSON",
  sandbox = true,
  options = { require("moonbox.cli.arguments").json },
  main = function(options)
    local json = require "moonbox.core.json"
    local sandbox = require("moonbox.cli.target").find(options)
    local definition, record = sandbox._definition, sandbox:_currentRecord()
    local place = require("moonbox.inventory").places(definition)[1]
    local facts = require("moonbox.inventory").describe(place, sandbox.id) --[[@as table?]]
    if not facts then
      error(
        require("moonbox.errors").new("not_found", ("the sandbox %s is being removed"):format(sandbox.id))
      )
    end
    facts.session = facts.session or json.null
    facts.directory, facts.workingDirectory = sandbox._folder, sandbox.workingDirectory
    facts.capabilities, facts.labels = sandbox.capabilities, definition.options.labels or {}
    facts.ports = json.array(record.ports or {})
    facts.network = require("moonbox.network").describe(definition, record.network)
    facts.network.enforced = facts.network.enforced and not record.unenforced
    facts.expiration = record.expiration and record.expiration.terms
    for key, value in pairs(sandbox._instance.describe and sandbox._instance.describe() or {}) do
      facts[key] = value
    end
    require("moonbox.cli.output").json(facts)
  end,
}
