local arguments = require "moonbox.cli.arguments"
local messages = require "moonbox.messages"

---@type moonbox.Verb
return {
  summary = "list what has changed since the template, or since a snapshot",
  usage = "[SNAPSHOT]",
  details = "Each line has A, M or D for added, modified or deleted, and a path.",
  sandbox = true,
  options = {
    { long = "patch", help = "print the workspace's changes as `git apply` takes them" },
    arguments.json,
  },
  most = 1,
  main = function(options, words)
    if options.patch and options.json then
      arguments.misuse "give --patch or --json, not both"
    end
    local changes = require("moonbox.cli.target").find(options):diff(words[1], { patch = options.patch })
    if type(changes) == "string" then
      io.write(require("moonbox.core.terminal").isTerminal(1) and messages.printable(changes) or changes)
    elseif options.json then
      require("moonbox.cli.output").json(require("moonbox.core.json").array(changes))
    else
      for _, change in ipairs(changes) do
        local path = messages.printable(change.path):gsub("\n", "\\x0a")
        io.write(change.change:sub(1, 1):upper(), " ", path, change.type == "directory" and "/\n" or "\n")
      end
    end
  end,
}
