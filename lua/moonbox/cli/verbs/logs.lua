---@type moonbox.Verb
return {
  summary = "print the output of a background process",
  usage = "ID",
  sandbox = true,
  options = { { long = "follow", help = "go on until the process ends" } },
  least = 1,
  main = function(options, arguments)
    local streams = require "moonbox.core.stream"
    local sandbox <close> = require("moonbox.cli.target").existing(options)
    local process <close> = sandbox:process(arguments[1], { follow = options.follow or false })
    local sinks = { stdout = streams.standard(1), stderr = streams.standard(2) }
    for chunk, name, missing in process.read, process do
      if missing then
        require("moonbox.messages").say(
          ("[... %d bytes of %s dropped from the journal ...]"):format(missing, name)
        )
      else
        local written, failure = pcall(sinks[name].write, sinks[name], chunk)
        if not written then
          ---@cast failure +moonbox.Error, -nil
          return failure.reason == "EPIPE" and 128 + require("moonbox.cli.interrupts").SIGPIPE
            or error(failure)
        end
      end
    end
  end,
}
