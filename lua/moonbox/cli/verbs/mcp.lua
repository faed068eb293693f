---Stdout belongs to the protocol, so what a definition or its hooks print goes to stderr.
local function divertPrinting()
  rawset(io, "stdout", io.stderr)
  io.output(io.stderr)
  rawset(_G, "print", function(...)
    local words = table.pack(...)
    for index = 1, words.n do
      words[index] = tostring(words[index])
    end
    io.stderr:write(table.concat(words, "\t"), "\n")
  end)
end

---@type moonbox.Verb
return {
  summary = "serve the agent tools to an MCP client, on stdin and stdout",
  details = "Without a session the sandbox is thrown away when the client leaves.",
  sandbox = true,
  options = require("moonbox.cli.command").sandboxOptions {},
  main = function(options)
    local streams = require "moonbox.core.stream"
    local input <close> = streams.standard(0)
    local output <close> = streams.standard(1)
    divertPrinting()
    require("moonbox.mcp").serve(function()
      return require("moonbox.cli.target").open(options, true)
    end, input, output)
  end,
}
