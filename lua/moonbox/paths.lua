---Paths as text, and the places that the environment gives moonbox.
local errors = require "moonbox.errors"
local system = require "moonbox.core.system"

local paths = {}

---Folds ".", ".." and repeated slashes of an absolute path, by its text alone.
---@param path string
---@return string
function paths.normalize(path)
  if not (path:find "/[./]" or path:find "./$") then
    return path
  end
  local parts = {}
  for part in path:gmatch "[^/]+" do
    if part == ".." then
      parts[#parts] = nil
    elseif part ~= "." then
      parts[#parts + 1] = part
    end
  end
  return "/" .. table.concat(parts, "/")
end

---@param path string
---@param base? string Default: the working directory.
---@return string
function paths.resolve(path, base)
  return paths.normalize(path:sub(1, 1) == "/" and path or (base or system.cwd()) .. "/" .. path)
end

---@param path string Absolute and folded.
---@return string folder
---@return string name
function paths.split(path)
  local folder, name = path:match "^(.*)/([^/]*)$"
  return folder == "" and "/" or folder, name
end

---@param path string
---@param folder string
---@return boolean
function paths.isInside(path, folder)
  return (path .. "/"):sub(1, #folder + 1) == folder .. "/" or folder == "/"
end

---A variable of the environment. One that is empty counts as unset.
---@param name string
---@return string?
function paths.variable(name)
  local value = os.getenv(name)
  return value ~= "" and value or nil
end

---moonbox's folder under an XDG base, or nil for a user with no home.
---@param variable string
---@param default string
---@return string?
function paths.xdg(variable, default)
  local base, home = paths.variable(variable), paths.variable "HOME"
  if base and base:sub(1, 1) == "/" then
    return paths.normalize(base .. "/moonbox")
  end
  return home and paths.resolve(home .. "/" .. default .. "/moonbox")
end

---The folder of the `docker` command's settings and logins.
---@return string
function paths.dockerSettings()
  return paths.resolve(paths.variable "DOCKER_CONFIG" or (paths.variable "HOME" or "") .. "/.docker")
end

---A program or an extension that is installed with moonbox.
---@param name string
---@return string
function paths.installed(name)
  return paths.resolve(system.partsFromBin .. "/" .. name, (paths.split(system.executable())))
end

local home

---The folder of all state.
---@return string
function paths.home()
  if not home then
    local chosen = paths.variable "MOONBOX_HOME"
    home = chosen and paths.resolve(chosen)
      or paths.xdg("XDG_STATE_HOME", ".local/state")
      or errors.raise("invalid_options", "there is no folder for state", "set MOONBOX_HOME or HOME")
  end
  return home --[[@as string]]
end

return paths
