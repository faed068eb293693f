---The providers: bundled ones, those in plugin folders, and those that a definition registers.
local errors = require "moonbox.errors"
local fs = require "moonbox.core.fs"
local paths = require "moonbox.paths"

local registry = {}

---@class moonbox.ProviderContext
---@field name string
---@field options moonbox.Options With the defaults filled in.
---@field env table<string, string> The host's environment.
---@field directory string Holds one folder per sandbox, named by its id.
---@field resolvePath fun(path: string): string The absolute form of a host path in `options`.

---@class moonbox.SandboxSpec
---@field options moonbox.Options
---@field directory string A folder that is the sandbox's own, and is removed with it.
---@field networkPolicy moonbox.NetworkPolicy
---@field session? string
---@field resolvePath fun(path: string): string The absolute form of a host path in `options`.
---@field snapshot? moonbox.SavedFiles What a new sandbox starts from.
---@field record moonbox.Record
---@field isOwn boolean The caller has the definition that made the sandbox.
---@field isResident? boolean The caller is a server, which holds its connections itself.
---@field neverStarts? boolean `connect` is to fail for a sandbox that has stopped.
---@field throwaway boolean Nobody but this caller will ever connect.

---@class moonbox.Provider
---@field capabilities table<string, boolean>
---@field options? table<string, moonbox.Rule> Its own keys.
---@field fixedOptions? string[] Keys that cannot change on an existing sandbox.
---@field get fun(id: string, spec: moonbox.SandboxSpec): moonbox.Instance Attaches or creates.
---@field find? fun(id: string, spec: moonbox.SandboxSpec): moonbox.Instance? Never creates.
---@field list? fun(): string[], table<string, { record?: moonbox.Record, state: string }>? Ids, and what it has learnt of each.
---@field records? moonbox.SharedRecords Where callers on several machines share its sandboxes.
---@field state? fun(id: string): string Such as "running". Must not wake the sandbox.
---@field idleSince? fun(id: string): integer? Bundled providers on this host have it, and moonbox expires their sandboxes.
---@field waitUntilStopped? fun(id: string) With `idleSince`, for a guest that is no process of this host.
---@field destroy fun(id: string) Can be repeated.
---@field checkPolicy? fun(policy: moonbox.NetworkPolicy) Raises for a policy that it cannot enforce.
---@field startsFromSnapshot? boolean Its `get` heeds `spec.snapshot`. Otherwise `restore` follows it.
---@field deleteSnapshot? fun(snapshot: moonbox.SavedFiles) Can be repeated.
---@field imageId? fun(definition: moonbox.Definition): string? What its image stands for now.
---@field ownFiles? moonbox.OwnFiles Where its sandboxes are folders of this host.
---@field doctor? fun(): string? Raises if the provider cannot work here; may return a remark.

---@class moonbox.Instance
---@field workingDirectory? string Default "/workspace".
---@field env? table<string, string> Variables for every command.
---@field user? string Who commands run as by default.
---@field mostOutputBytes? integer A command whose output is collected is killed past this.
---@field whyNotMountable? string Takes the place of the advice to mount a program that only the host has.
---@field connect? fun(): table|userdata, moonbox.GuestStart? A byte stream to a guest.
---@field exec? fun(command: string, options: moonbox.ExecOptions): moonbox.ExecResult
---@field readFile? fun(path: string, options: { user?: string }): string?
---@field writeFile? fun(path: string, bytes: string, options: { user?: string })
---@field spawn? fun(command: string, options: table): moonbox.PluginProcess
---@field setFollowing? fun(following: boolean) False after `sb:shutdown()`, until the next call.
---@field stop? fun()
---@field exposesOnDemand? boolean `exposePort` can wait until somebody asks for the port's address.
---@field setNetworkPolicy? fun(policy: moonbox.NetworkPolicy, edit?: { written?: moonbox.NetworkPolicy }) `edit` tells that the definition's policy has changed, and to what.
---@field plumbing? string The module by which moonbox's own gateway enforces the policy and exposes ports.
---@field reachOutpost? fun(): moonbox.core.Stream? To a gateway beside the sandbox; nil where it has none. `plumbing` is then only for ports.
---@field release? fun() Closes what a handle's streams ran over.
---@field exposePort? fun(port: integer): { url: string }
---@field pause? fun()
---@field resume? fun()
---@field snapshot? fun(snapshot: moonbox.SavedFiles): any
---@field restore? fun(snapshot: moonbox.SavedFiles)
---@field diff? fun(snapshot: moonbox.SavedFiles?, options: { patch?: boolean, prefix?: string, source?: string }): moonbox.Change[]|string
---@field becomeTemplate? fun(snapshot: moonbox.SavedFiles): any As `snapshot`, but may take the files away.
---@field describe? fun(): table More facts for `inspect`.
---@field raw? fun(): any

---@alias moonbox.ProviderFactory fun(ctx: moonbox.ProviderContext): moonbox.Provider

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
        local before, wasInstalled = {}, {}
        for known, factory in pairs(factories) do
          before[known], wasInstalled[known] = factory, installed[known]
        end
        local ok, failure = install(function()
          source.compile(folder .. "/" .. name, source.environment(folder))()
        end)
        for known, factory in pairs(before) do
          factories[known], installed[known] = factory, wasInstalled[known]
        end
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
  for _, bundled in ipairs(bundledNames()) do
    if bundled == name and not factories[name] then
      assert(install(function()
        require(BUNDLED .. name)
      end))
    end
  end
end

---@return string[]
function registry.names()
  for _, name in ipairs(bundledNames()) do
    loadBundled(name)
  end
  registry.loadPlugins()
  local names = {}
  for name in pairs(factories) do
    names[#names + 1] = name
  end
  table.sort(names)
  return names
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
