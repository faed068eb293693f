local errors = require "moonbox.errors"

---Makes os.exit unwind, so that scoped sandboxes are destroyed.
---@param run fun(): any
---@return integer
local function catchingExit(run)
  local main, status = require("moonbox.core.task").current(), nil
  local exit = errors.new("cancelled", "the script called os.exit")
  rawset(os, "exit", function(code)
    status = status or (code == nil or code == true) and 0 or math.tointeger(code) or 1
    if require("moonbox.core.task").current() ~= main then
      main:cancel(exit)
    end
    error(exit)
  end)
  local ok, failure = require("moonbox.tasks").try(run)
  return status or ok and 0 or error(failure, 0)
end

---@type moonbox.Verb
return {
  summary = "run a Lua script that uses the moonbox module",
  usage = "FILE [ARG]...",
  least = 1,
  most = math.huge,
  ownArguments = true,
  runsFinalizers = true,
  main = function(_, arguments)
    local paths = require "moonbox.paths"
    local file = require("moonbox.core.fs").realPath(arguments[1]) or arguments[1]
    local chunk = require("moonbox.source").compile(file)
    local folder = paths.split(paths.resolve(file))
    package.path = ("%s/?.lua;%s/?/init.lua;%s"):format(folder, folder, package.path)
    rawset(_G, "arg", table.move(arguments, 1, #arguments, 0, {}))
    io.stdout:setvbuf "line"
    -- busted unloads what a spec file has loaded, and these must last until the clean-up at exit.
    require "moonbox.scoped"
    require "moonbox.janitor"
    return catchingExit(function()
      chunk(table.unpack(arguments, 2))
    end)
  end,
}
