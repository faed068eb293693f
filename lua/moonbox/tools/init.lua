---The agent tools. Lua, the command line, MCP and HTTP all call them here.
local catalog = require "moonbox.tools.catalog"
local errors = require "moonbox.errors"
local inputs = require "moonbox.tools.inputs"

local tools = { list = catalog }

---What belongs to the caller of a tool rather than to its input.
---@class moonbox.ToolContext
---@field stamps? table<string, string> What this caller has read. Default: the record that the sandbox's callers share.
---@field onOutput? fun(chunk: string) Sees a command's output as it comes.

---@class moonbox.Tools
---@field bash fun(input: { command: string, timeout?: number }): { exitCode: integer, stdout: string, stderr: string, truncated: boolean }
---@field read_file fun(input: { filePath: string, offset?: integer, limit?: integer }): { content: string, path: string, totalLines: integer, truncated: boolean, nextOffset?: integer }
---@field write_file fun(input: { filePath: string, content: string }): { existed: boolean, path: string }
---@field edit_file fun(input: { path: string, edits: moonbox.Edit[] }): { path: string, replacements: integer }
---@field glob fun(input: { pattern: string, path?: string, limit?: integer }): { content: string, count: integer, path: string, truncated: boolean }
---@field grep fun(input: moonbox.GrepInput): { content: string, matchCount: integer, outputMode: string, path: string, truncated: boolean }

local modules = {
  bash = "moonbox.tools.command",
  read_file = "moonbox.tools.files",
  write_file = "moonbox.tools.files",
  edit_file = "moonbox.tools.files",
  glob = "moonbox.tools.search",
  grep = "moonbox.tools.search",
}

---@param name any
---@return moonbox.ToolDescription
function tools.describe(name)
  local names = {}
  for index, tool in ipairs(catalog) do
    if tool.name == name then
      return tool
    end
    names[index] = tool.name
  end
  error(
    errors.new(
      "not_found",
      ("there is no tool %s"):format(name),
      "the tools are " .. table.concat(names, ", ")
    )
  )
end

---@param sandbox moonbox.Sandbox
---@param name string
---@param input any
---@param context? moonbox.ToolContext
---@return table
function tools.call(sandbox, name, input, context)
  input = inputs.check(tools.describe(name), input)
  return require(modules[name])[name](sandbox, input, context or {})
end

---@param sandbox moonbox.Sandbox
---@return moonbox.Tools
function tools.bind(sandbox)
  local bound = {}
  for name in pairs(modules) do
    bound[name] = function(input, afterColon)
      return tools.call(sandbox, name, input == bound and afterColon or input)
    end
  end
  sandbox.tools = bound
  return bound
end

return tools
