---@type moonbox.Verb
return {
  summary = "end a sandbox's processes and keep its files",
  details = "They get SIGTERM, then SIGKILL after two seconds. The next use starts the sandbox again.",
  sandbox = true,
  main = function(options)
    require("moonbox.cli.target").find(options):stop()
  end,
}
