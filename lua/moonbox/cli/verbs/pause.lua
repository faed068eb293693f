---@type moonbox.Verb
return {
  summary = "freeze a sandbox's processes",
  details = "They keep their memory, and go on at the sandbox's next use.",
  sandbox = true,
  main = function(options)
    require("moonbox.cli.target").find(options):pause()
  end,
}
