local arguments = require "moonbox.cli.arguments"
local command = require "moonbox.cli.command"

---@type moonbox.Verb
return {
  summary = "run a command in a sandbox",
  usage = "(-c TEXT | -- COMMAND [ARG]...)",
  details = "Without a session the sandbox is thrown away afterwards. Exits as the command did: 128+N after\n"
    .. "signal N, 124 after a timeout, 126 or 127 if it cannot start, 125 if moonbox failed.",
  sandbox = true,
  options = command.options {
    { long = "command", short = "c", value = "TEXT", help = "run this text in bash" },
    { long = "timeout", value = "DURATION", help = "kill the command after this long, such as 30s" },
    { long = "tty", short = "t", help = "give the command a terminal" },
    { long = "detach", short = "d", help = "print the process's id and return" },
  },
  most = math.huge,
  ownArguments = true,
  exitsAsCommand = true,
  main = function(options, argv)
    if (options.command == nil) == (#argv == 0) then
      arguments.misuse("give either -c TEXT or -- COMMAND [ARG]...", "see `moonbox run --help`")
    end
    local foreground = require "moonbox.cli.foreground"
    local wanted = command.fromOptions(options, options.tty)
    wanted.command, wanted.argv = options.command, argv[1] and argv
    local sandbox <close> = require("moonbox.cli.target").open(options, not options.detach)
    if not options.detach then
      return foreground.run(sandbox, wanted)
    end
    sandbox:_require("backgroundProcesses", "run -d")
    sandbox:_require("journaledExec", "a process that outlives its caller")
    local ok, process = pcall(sandbox.spawn, sandbox, wanted)
    print(ok and process.id or error(foreground.startFailure(process, sandbox, wanted), 0))
  end,
}
