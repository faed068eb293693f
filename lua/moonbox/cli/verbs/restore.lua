---@type moonbox.Verb
return {
  summary = "put a snapshot's files in the place of a sandbox's own",
  usage = "SNAPSHOT",
  details = "SNAPSHOT is a name or an id. The sandbox's processes end. A session that has no sandbox gets one.",
  sandbox = true,
  least = 1,
  most = 1,
  main = function(options, words)
    local target = require "moonbox.cli.target"
    local found, sandbox = pcall(target.find, options)
    local session = target.session(options)
    if found then
      return sandbox:restore(words[1])
    elseif not (session and require("moonbox.errors").is(sandbox, "not_found")) then
      error(sandbox, 0)
    end
    local definition, id = target.locate(options)
    local saved = require("moonbox.snapshots").find(definition, words[1], id)
    require("moonbox.sessions").create(definition, session, { saved = saved })
  end,
}
