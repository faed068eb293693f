---@type moonbox.Verb
return {
  summary = "copy files and folders into or out of a sandbox",
  usage = "SRC DST",
  details = "A path in the sandbox starts with a colon, as in `cp notes.txt :docs/`. As with cp -R, a copy\n"
    .. "goes inside DST where that is a folder, and `SRC/.` copies a folder's contents. Links are\n"
    .. "copied as links. On the host, `-` is stdin or stdout.",
  sandbox = true,
  options = {
    { long = "user", short = "u", value = "NAME", help = "read or write in the sandbox as this user" },
  },
  least = 2,
  main = function(options, arguments)
    local from, to = arguments[1]:match "^:(.*)", arguments[2]:match "^:(.*)"
    if (from == nil) == (to == nil) then
      require("moonbox.cli.arguments").misuse(
        "exactly one of the paths must start with a colon",
        "for example: moonbox cp -s demo notes.txt :notes.txt"
      )
    elseif arguments[1] == "" or arguments[2] == "" then
      require("moonbox.cli.arguments").misuse "the path on the host is empty"
    end
    local target, copy = require "moonbox.cli.target", require "moonbox.copy"
    local sandbox <close> = (to and target.open or target.existing)(options)
    local inside, host = copy.inSandbox(sandbox, options.user), copy.onHost()
    local hostPath = arguments[to and 1 or 2]
    if hostPath == "-" or (from and copy.isOutlet(hostPath)) or (to and copy.isInlet(hostPath)) then
      local stream <close> = hostPath == "-" and require("moonbox.core.stream").standard(to and 0 or 1)
        or require("moonbox.core.fs").open(hostPath, to and "r" or "a")
      return (to and inside.store or inside.fetch)(inside.resolve(to or from), stream)
    end
    local skipped =
      copy.run(to and host or inside, from or arguments[1], to and inside or host, to or arguments[2])
    for _, path in ipairs(skipped) do
      require("moonbox.messages").say(path .. " is not copied: it is no file, folder or link")
    end
    return #skipped > 0 and 1 or 0
  end,
}
