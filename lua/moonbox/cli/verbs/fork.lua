---@type moonbox.Verb
return {
  summary = "copy a sandbox to a new session, and print the copy's id",
  usage = "NEW_SESSION",
  details = "The copy has the files and the network policy, but no process. onSession does not run.",
  sandbox = true,
  least = 1,
  most = 1,
  main = function(options, words)
    print(require("moonbox.cli.target").find(options):fork(words[1]).id)
  end,
}
