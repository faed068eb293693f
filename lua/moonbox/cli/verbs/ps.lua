local output = require "moonbox.cli.output"

---@param process moonbox.ProcessInfo
---@return string
local function outcome(process)
  local status = process.timedOut and "timed out"
    or process.signal and "signal " .. process.signal
    or tostring(process.exitCode or "-")
  return process.limit and ("%s (%s limit)"):format(status, process.limit) or status
end

---@type moonbox.Verb
return {
  summary = "list a sandbox's background processes",
  sandbox = true,
  options = { require("moonbox.cli.arguments").json },
  main = function(options)
    local sandbox <close> = require("moonbox.cli.target").existing(options)
    output.listing(
      options,
      sandbox:processes(),
      { "ID", "STATE", "EXIT", "STARTED", "COMMAND" },
      function(process)
        return { process.id, process.state, outcome(process), output.time(process.startedAt), process.command }
      end
    )
  end,
}
