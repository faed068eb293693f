---Finds this host's programs.
local errors = require "moonbox.errors"
local fs = require "moonbox.core.fs"
local paths = require "moonbox.paths"

local programs = {}

local ANYONE_RUNS = tonumber("111", 8)

---@param path string
---@return boolean
local function isProgram(path)
  local info = errors.orNil(fs.stat, path, true)
  return info ~= nil and info.type == "file" and info.mode & ANYONE_RUNS ~= 0
end

---Nothing is looked for in the working directory, whatever PATH says.
---@param name string A name, or an absolute path.
---@return string? path
function programs.find(name)
  if name:find "/" then
    return name:find "^/" and isProgram(name) and name or nil
  end
  for folder in (":" .. (paths.variable "PATH" or "/usr/bin:/bin")):gmatch ":(/[^:]*)" do
    if isProgram(folder .. "/" .. name) then
      return folder .. "/" .. name
    end
  end
end

return programs
