---@type moonbox.Verb
return {
  summary = "wait for a background process, and exit as it did",
  usage = "ID",
  sandbox = true,
  least = 1,
  exitsAsCommand = true,
  main = function(options, arguments)
    local sandbox <close> = require("moonbox.cli.target").existing(options)
    return require("moonbox.cli.foreground").exitStatus(sandbox:process(arguments[1]):wait())
  end,
}
