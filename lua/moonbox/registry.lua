---The providers: bundled ones, those in plugin folders, and those that a definition registers.
local errors = require "moonbox.errors"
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

---Runs a module or a plugin's file. A name that is already taken keeps its provider.
---@param load fun()
---@return boolean ok
---@return any failure
function registry.install(load)
  local before, wasInstalled = tables.copy(factories), tables.copy(installed)
  installing = true
  local ok, failure = pcall(load)
  installing = false
  factories, installed = tables.copy(factories, before), tables.copy(installed, wasInstalled)
  return ok, failure
end

---@return string[]
local function bundledNames()
  return require("moonbox.core.modules").list(BUNDLED)
end

---@param name string
local function loadBundled(name)
  if not factories[name] and tables.contains(bundledNames(), name) then
    assert(registry.install(function()
      require(BUNDLED .. name)
    end))
  end
end

---@return string[]
function registry.names()
  for _, name in ipairs(bundledNames()) do
    loadBundled(name)
  end
  require("moonbox.plugins").load()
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
  local known = not factories[name] and registry.names()
  return factories[name] or error(require("moonbox.plugins").whyMissing(name, known --[[@as string[] ]]))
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
