local json = require "moonbox.core.json"
local streams = require "moonbox.core.stream"
local tables = require "moonbox.tables"

---@param argument string
---@return any
local function readInput(argument)
  local text = argument ~= "-" and argument or table.concat(tables.collect(streams.standard(0):chunks()))
  local ok, input = pcall(json.decode, text)
  if not ok then
    require("moonbox.cli.arguments").misuse(
      input.message,
      [[for example: moonbox tool -s demo bash '{"command": "ls"}']]
    )
  end
  return input
end

---@type moonbox.Verb
return {
  summary = "call one agent tool, and print its result as JSON",
  usage = "NAME (JSON | -)",
  details = "The tools are bash, read_file, write_file, edit_file, glob and grep. With - the input comes from\n"
    .. "stdin. A command's exit code is part of the result; status 1 means that the tool failed.",
  sandbox = true,
  least = 2,
  choices = { "bash", "read_file", "write_file", "edit_file", "glob", "grep" },
  main = function(options, arguments)
    local tools = require "moonbox.tools"
    local known, tool = pcall(tools.describe, arguments[1])
    if not known then
      local failure = tool --[[@as moonbox.Error]]
      require("moonbox.cli.arguments").misuse(failure.message, failure.hint)
    end
    local input = require("moonbox.tools.inputs").check(tool, readInput(arguments[2]))
    local sandbox <close> = require("moonbox.cli.target").open(options)
    require("moonbox.cli.output").json(tools.call(sandbox, tool.name, input))
  end,
}
