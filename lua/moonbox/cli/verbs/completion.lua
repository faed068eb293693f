---@type moonbox.Verb
return {
  summary = "print the script that completes moonbox's commands in a shell",
  usage = "bash|zsh|fish",
  details = "bash: add `source <(moonbox completion bash)` to ~/.bashrc\n"
    .. "zsh:  add `source <(moonbox completion zsh)` to ~/.zshrc, after compinit\n"
    .. "fish: add `moonbox completion fish | source` to ~/.config/fish/config.fish",
  choices = { "bash", "zsh", "fish" },
  least = 1,
  main = function(_, arguments)
    local script = require("moonbox.cli.completion").script(arguments[1]:lower())
    if not script then
      require("moonbox.cli.arguments").misuse(
        ("there is no completion for %q"):format(arguments[1]),
        "the shells are bash, zsh and fish"
      )
    end
    io.write(script)
  end,
}
