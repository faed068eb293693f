local command = require "moonbox.cli.command"

---@type moonbox.Verb
return {
  summary = "open an interactive shell in a sandbox",
  details = "Without a session the sandbox is thrown away afterwards.",
  sandbox = true,
  options = command.options {},
  exitsAsCommand = true,
  main = function(options)
    local wanted = command.fromOptions(options, require("moonbox.core.terminal").isTerminal(0))
    wanted.command = 'exec "$0"' -- the shell that runs commands here
    local sandbox <close> = require("moonbox.cli.target").open(options, true)
    return require("moonbox.cli.foreground").run(sandbox, wanted)
  end,
}
