---Runs the user's Lua files.
local errors = require "moonbox.errors"
local fs = require "moonbox.core.fs"
local paths = require "moonbox.paths"

local source = {}

local LARGEST_FILE = 16 << 20

---Sees each file before it is compiled, and may raise.
---@type fun(path: string, text: string)?
source.guard = nil

---The files compiled so far, which no sandbox may change through a mount.
---@type table<string, true>
source.compiled = {}

---The same in order, with repeats.
---@type string[]
source.history = {}

---@param path string
---@param environment? table
---@return function
function source.compile(path, environment)
  local text = fs.readFile(path, LARGEST_FILE)
  if not text then
    error(errors.new("not_found", "there is no file " .. path))
  end
  source.compiled[path], source.history[#source.history + 1] = true, path
  if source.guard then
    source.guard(path, text)
  end
  local start = text:sub(1, 3)
  if start:find "^\xFF\xFE" or start:find "^\xFE\xFF" or start:find("\0", 1, true) then
    errors.raise("invalid_options", path .. " is saved as UTF-16", "save it as UTF-8")
  end
  text = text:sub(start == "\xEF\xBB\xBF" and 4 or 1)
  local chunk, problem =
    load(text:sub(1, 1) == "#" and "--" .. text or text, "@" .. path, "t", environment or _G)
  if not chunk then
    -- Lua shortens a long file name in its messages.
    local line, cause = tostring(problem):match ":(%d+): (.*)"
    error(
      errors.new("invalid_options", line and ("%s:%s: %s"):format(path, line, cause) or tostring(problem))
    )
  end
  return chunk
end

---The file of a module beside the definition. One that `package.path` finds outside the system's
---folders counts too where there is a guard, which must see it.
---@param folder string
---@param name string
---@return string?
local function findModule(folder, name)
  for _, ending in ipairs { ".lua", "/init.lua" } do
    local candidate = folder .. "/" .. name:gsub("%.", "/") .. ending
    if fs.stat(candidate, true) then
      return candidate
    end
  end
  local found = source.guard and not package.loaded[name] and package.searchpath(name, package.path)
  return found and not found:find "^/usr/" and paths.resolve(found) or nil
end

---Globals for a definition or a plugin: it finds its other files beside itself.
---@param folder string
---@return table
function source.environment(folder)
  local environment = setmetatable({}, { __index = _G })
  local loaded = {}

  function environment.loadfile(path, _, own)
    local ok, chunk = pcall(source.compile, paths.resolve(path, folder), own or environment)
    return ok and chunk or nil, not ok and tostring(chunk) or nil
  end

  function environment.dofile(path)
    return source.compile(paths.resolve(path, folder), environment)()
  end

  function environment.require(name)
    if loaded[name] == nil and not name:find "^moonbox%f[.%z]" then
      local path = findModule(folder, name)
      if path then
        local module = source.compile(path, environment)(name, path)
        loaded[name] = module == nil or module
      end
    end
    if loaded[name] == nil then
      return require(name)
    end
    return loaded[name]
  end

  return environment
end

return source
