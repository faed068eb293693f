---@type moonbox.Verb
return {
  summary = "end a background process and all that it started",
  usage = "ID",
  details = "They get SIGTERM, then SIGKILL after half a second.",
  sandbox = true,
  options = { { long = "signal", value = "NAME", help = "send them just this signal" } },
  least = 1,
  main = function(options, arguments)
    local sandbox <close> = require("moonbox.cli.target").existing(options)
    sandbox:process(arguments[1]):kill(options.signal)
  end,
}
