---`ctx.fs` of a host command: the sandbox's file calls, from the directory and with the rights of
---the process that ran it.
local Sandbox = require "moonbox.sandbox"
local tables = require "moonbox.tables"

local files = {}

---Has the file methods of a sandbox. Each can be called with a dot or a colon.
---@alias moonbox.CommandFiles table<string, function>

-- stylua: ignore
local methods = {
  "readFile", "writeFile", "openFile", "stat", "listDir", "makeDir", "rename", "removePath", "resolvePath",
}

---@param stream moonbox.CallStream
---@param cwd string
---@return moonbox.CommandFiles
function files.new(stream, cwd)
  local definition, link = stream.server.definition, stream.server.link
  local view = setmetatable({
    workingDirectory = cwd,
    capabilities = definition.provider.capabilities,
    _definition = tables.copy(
      definition,
      { options = tables.copy(definition.options, { user = stream.user }) }
    ),
    _instance = {},
    _transport = function()
      return link
    end,
  }, Sandbox)
  local made = {}
  for _, name in ipairs(methods) do
    made[name] = function(...)
      local method = view[name] --[[@as function]]
      return stream:aside(method, view, select(... == made and 2 or 1, ...))
    end
  end
  return made
end

return files
