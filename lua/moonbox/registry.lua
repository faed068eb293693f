---The providers: bundled ones, those in plugin folders, and those that a definition registers.
local errors = require "moonbox.errors"
local fs = require "moonbox.core.fs"
local paths = require "moonbox.paths"
local tables = require "moonbox.tables"

local registry = {}

---@type table<string, moonbox.ProviderFactory>
local factories = {}
---@type table<string, boolean> Those that another process can find by name alone.
local installed = {}
local installing = false

local BUNDLED = "moonbox.providers."

---@param name any
---@return string
function registry.normalize(name)
  local normal = type(name) == "string" and name:lower():match "^%s*(%w[%w_-]*)%s*$"
  if not normal then
    errors.raise(
      "invalid_options",
      ("%q is not a provider's name"):format(tostring(name)),
      "use letters, digits, _ and -"
    )
  end
  return normal --[[@as string]]
end

---Registering a name again replaces its provider.
---@param name string
---@param factory moonbox.ProviderFactory
function registry.register(name, factory)
  name = registry.normalize(name)
  if type(factory) ~= "function" then
    errors.raise(
      "invalid_options",
      ("registerProvider(%q) needs a function that returns the provider"):format(name)
    )
  end
  factories[name], installed[name] = factory, installing
end

---@param load fun()
---@return boolean ok
---@return any failure
local function install(load)
  installing = true
  local ok, failure = pcall(load)
  installing = false
  return ok, failure
end

---The working directory is never among them: plugins run with full trust.
---@return string[]
local function pluginFolders()
  local folders = {}
  for folder in (paths.variable "MOONBOX_PLUGIN_PATH" or ""):gmatch "[^:]+" do
    folders[#folders + 1] = paths.resolve(folder)
  end
  local configuration = paths.xdg("XDG_CONFIG_HOME", ".config")
  folders[#folders + 1] = configuration and configuration .. "/providers"
  return folders
end

---@type string[]?
local pluginFailures

---Runs each plugin file once. Of two that register a name, the earlier folder's wins.
---@return string[] failures
function registry.loadPlugins()
  if pluginFailures then
    return pluginFailures
  end
  pluginFailures = {}
  local source = require "moonbox.source"
  local guard = source.guard
  source.guard = nil
  for _, folder in ipairs(pluginFolders()) do
    local names = fs.list(folder) or {}
    table.sort(names)
    for _, name in ipairs(names) do
      if name:find "^[^.].*%.lua$" then
        local before, wasInstalled = tables.copy(factories), tables.copy(installed)
        local ok, failure = install(function()
          source.compile(folder .. "/" .. name, source.environment(folder))()
        end)
        factories, installed = tables.copy(factories, before), tables.copy(installed, wasInstalled)
        if not ok then
          pluginFailures[#pluginFailures + 1] = ("the plugin %s/%s failed to load: %s"):format(
            folder,
            name,
            failure
          )
        end
      end
    end
  end
  source.guard = guard
  return pluginFailures
end

---@return string[]
local function bundledNames()
  return require("moonbox.core.modules").list(BUNDLED)
end

---@param name string
local function loadBundled(name)
  if not factories[name] and tables.contains(bundledNames(), name) then
    assert(install(function()
      require(BUNDLED .. name)
    end))
  end
end

---@return string[]
function registry.names()
  for _, name in ipairs(bundledNames()) do
    loadBundled(name)
  end
  registry.loadPlugins()
  return tables.sortedKeys(factories)
end

---@param name string
---@return boolean
function registry.isInstalled(name)
  return installed[name] == true
end

---@param name string
---@return moonbox.ProviderFactory
local function findFactory(name)
  loadBundled(name)
  if not factories[name] then
    local known, failures = registry.names(), registry.loadPlugins()
    if not factories[name] then
      for _, failure in ipairs(failures) do
        if failure:lower():find("/" .. name .. ".lua failed to load", 1, true) then
          errors.raise("provider_misconfigured", failure)
        end
      end
      local nearest, cost = require("moonbox.diagnose").nearest(name, known)
      errors.raise(
        "provider_misconfigured",
        ('there is no provider "%s"'):format(name)
          .. (cost <= 2 and ('; did you mean "%s"?'):format(nearest) or ""),
        table.concat({ "the providers are " .. table.concat(known, ", "), table.unpack(failures) }, "\n  ")
      )
    end
  end
  return factories[name]
end

local shape = {
  capabilities = "table",
  get = "function",
  destroy = "function",
  options = "table?",
  fixedOptions = "table?",
  find = "function?",
  list = "function?",
  state = "function?",
  checkPolicy = "function?",
  deleteSnapshot = "function?",
  doctor = "function?",
}

local Context = {
  __index = function(context, key)
    if key == "env" then
      context.env = require("moonbox.core.system").environment()
      return context.env
    end
  end,
}

---@param context { name: string, options: moonbox.Options, directory: string, resolvePath: function }
---@return moonbox.Provider
function registry.instantiate(context)
  local provider = findFactory(context.name)(setmetatable(context, Context))
  if type(provider) ~= "table" then
    errors.raise(
      "provider_misconfigured",
      ("the factory of the provider %s returned no table"):format(context.name)
    )
  end
  for field, expected in pairs(shape) do
    local kind, optional = expected:match "(%a+)(%??)"
    if type(provider[field]) ~= kind and not (optional == "?" and provider[field] == nil) then
      errors.raise(
        "provider_misconfigured",
        ("the provider %s needs a %s named %s"):format(context.name, kind, field)
      )
    end
  end
  for name, value in pairs(provider.capabilities) do
    if type(name) ~= "string" or type(value) ~= "boolean" then
      errors.raise(
        "provider_misconfigured",
        ("the capabilities of the provider %s must be names with true or false, not %s = %s"):format(
          context.name,
          name,
          value
        )
      )
    end
  end
  return provider
end

---What an instance's functions show that it can do, where its provider is silent.
local implied = {
  connect = { "streamingExec", "backgroundProcesses", "terminals", "hostCommands" },
  spawn = { "backgroundProcesses" },
  raw = { "rawProviderHandle" },
  snapshot = { "snapshots" },
  pause = { "pause" },
  exposePort = { "previewUrls" },
}

local withoutConnect = { "exec", "readFile", "writeFile" }

---Checks what `get` or `find` has returned.
---@param definition moonbox.Definition
---@param instance any
---@return table<string, boolean> capabilities
function registry.checkInstance(definition, instance)
  ---@param problem string
  ---@param hint? string
  local function refuse(problem, hint)
    local message = ("an instance of the provider %s %s"):format(definition.providerName, problem)
    errors.raise("provider_misconfigured", message, hint)
  end
  if type(instance) ~= "table" then
    refuse("must be a table, not a " .. type(instance))
  end
  for _, name in ipairs(type(instance.connect) == "function" and {} or withoutConnect) do
    if type(instance[name]) ~= "function" then
      refuse("lacks " .. name, "it needs connect, or else exec, readFile and writeFile")
    end
  end
  local folder = instance.workingDirectory or "/"
  if type(folder) ~= "string" or folder:sub(1, 1) ~= "/" then
    refuse("needs an absolute path as its workingDirectory")
  end
  local capabilities = {}
  for operation, names in pairs(implied) do
    for _, name in ipairs(instance[operation] and names or {}) do
      capabilities[name] = true
    end
  end
  for name, value in pairs(definition.provider.capabilities) do
    capabilities[name] = value
  end
  return capabilities
end

return registry
