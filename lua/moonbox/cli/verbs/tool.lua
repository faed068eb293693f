---@param argument? string
---@return any
local function readInput(argument)
  local parts = { argument ~= "-" and argument or nil }
  if not parts[1] then
    for chunk in require("moonbox.core.stream").standard(0):chunks() do
      parts[#parts + 1] = chunk
    end
  end
  local ok, input = pcall(require("moonbox.core.json").decode, (table.concat(parts):gsub("^\u{FEFF}", "")))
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
