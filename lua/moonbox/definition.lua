---Definitions: what a `sandbox.lua` returns.
local errors = require "moonbox.errors"
local fs = require "moonbox.core.fs"
local options = require "moonbox.options"
local paths = require "moonbox.paths"
local registry = require "moonbox.registry"
local schema = require "moonbox.schema"
local tables = require "moonbox.tables"

local definition = {}

---@class moonbox.HookContext
---@field session { id: string }
---@field use fun(options?: { networkPolicy?: moonbox.NetworkPolicy }): moonbox.Sandbox

---@class moonbox.DefinitionFields
---@field name? string The scope of its session names. Default: the file's real path.
---@field description? string
---@field backend? moonbox.Backend|string
---@field workspace? string
---@field bootstrap? fun(ctx: moonbox.HookContext)
---@field revalidationKey? string|fun(): string
---@field onSession? fun(ctx: moonbox.HookContext) Completes once for a new sandbox.
---@field onResume? fun(ctx: moonbox.HookContext) After a stopped sandbox starts again.
---@field onDestroy? fun(ctx: moonbox.HookContext) Before a sandbox is removed.
---@field commands? table<string, fun(ctx: moonbox.CommandContext): moonbox.CommandResult|string|nil>

---@class moonbox.Backend
---@field provider? string
---@field options moonbox.Options
---@field origin? { file: string, line: integer }
local Backend = {}

---What the command line changes in a definition. It is stored with a session that it creates.
---@class moonbox.Flags
---@field provider? string
---@field image? string
---@field workspace? string
---@field mounts? table[]
---@field allow? string[]

---@class moonbox.Definition
---@field fields moonbox.DefinitionFields
---@field flags moonbox.Flags
---@field file? string
---@field loadable boolean Running its file gives this definition.
---@field sources? string[] The files that loading it has run.
---@field isResident? boolean Its caller is a server, which holds connections itself.
---@field loadedAt integer
---@field origin? { file: string, line: integer }
---@field scope string
---@field providerName string
---@field provider moonbox.Provider
---@field written moonbox.Options
---@field options moonbox.Options
---@field directory string Holds one folder per sandbox.
local Definition = {}
Definition.__index = Definition

local fieldRules = {
  name = schema.text,
  description = "string",
  backend = function(value)
    return type(value) ~= "string"
        and getmetatable(value) ~= Backend
        and "moonbox.backend(...) or a provider's name"
      or nil
  end,
  workspace = schema.text,
  bootstrap = "function",
  revalidationKey = "string|function",
  onSession = "function",
  onResume = "function",
  onDestroy = "function",
  commands = function(value, path)
    schema.check(value, schema.map "function", path)
    for name in pairs(value) do
      if not name:find "^[%w_][%w_.:+@-]*$" or #name > 128 or name == "moonbox-guest" then
        local hint = "use up to 128 letters, digits and _ . : + @ -, with a letter or digit first"
        schema.fail(path, ("has %q, which cannot be the name of a command"):format(name), hint)
      end
    end
  end,
}

local fieldCapabilities = { workspace = "templates", bootstrap = "templates", commands = "hostCommands" }

---The file that `load` is running.
---@type { file: string, unchecked?: boolean }?
local loading

---@param provider? string
---@param backendOptions? moonbox.Options
---@return moonbox.Backend
function definition.backend(provider, backendOptions)
  schema.check(provider, "string|nil", { subject = "the provider of moonbox.backend" })
  schema.check(backendOptions, "table|nil", { subject = "the options of moonbox.backend" })
  return setmetatable(
    { provider = provider, options = backendOptions or {}, origin = errors.caller() },
    Backend
  )
end

---@return moonbox.Backend
function Definition:_backend()
  local backend = self.fields.backend
  return type(backend) == "table" and backend or { provider = backend, options = {} }
end

---@return moonbox.Path
function Definition:_optionsPath()
  return { subject = "the backend's options", origin = self:_backend().origin }
end

---@param id string
---@return string
function Definition:_folderOf(id)
  return self.directory .. "/" .. id
end

---Host paths in a definition are relative to its file.
---@param path string
---@return string
function Definition:resolvePath(path)
  return paths.resolve(path, self.file and (paths.split(self.file)))
end

---@param providerName string
---@param written moonbox.Options
function Definition:_bind(providerName, written)
  local path = self:_optionsPath()
  for key, value in pairs(written) do
    if options.rules[key] then
      schema.checkField(value, options.rules[key], path, key)
    end
  end
  self.providerName = registry.normalize(providerName)
  self.written = written
  self.options = options.resolve(written, self.providerName)
  self.directory = type(written.directory) == "string" and self:resolvePath(written.directory)
    or paths.home() .. "/sandboxes/" .. self.providerName
  self.provider = registry.instantiate {
    name = self.providerName,
    options = self.options,
    directory = self.directory,
    resolvePath = function(hostPath)
      return self:resolvePath(hostPath)
    end,
  }
  local rules = tables.copy(options.rules, self.provider.options)
  for key in pairs(written) do
    if fieldRules[key] and not rules[key] then
      path[#path + 1] = key
      require("moonbox.diagnose").raiseAt(
        path,
        ('unknown key "%s" in %s; it is a field of the definition'):format(key, path.subject),
        ("write moonbox.defineSandbox { %s = ... }, beside backend"):format(key)
      )
    end
  end
  schema.check(written, rules, path)
end

---@param fields moonbox.DefinitionFields
---@param file? string
---@param origin? { file: string, line: integer }
---@return moonbox.Definition
local function new(fields, file, origin)
  local self = setmetatable({
    fields = fields,
    flags = {},
    file = file,
    loadable = loading ~= nil and loading.file == file,
    loadedAt = require("moonbox.core.system").time(),
    origin = origin,
    scope = fields.name and "name:" .. fields.name or file and "file:" .. file or "user",
  }, Definition)
  local backend = self:_backend()
  self:_bind(backend.provider or paths.variable "MOONBOX_PROVIDER" or "native", backend.options)
  return self
end

---@param fields? moonbox.DefinitionFields
---@return moonbox.Definition
function definition.define(fields)
  local origin = errors.caller()
  local file = loading and loading.file or origin and fs.realPath(origin.file)
  for key in pairs(type(fields) == "table" and fields or {}) do
    if options.rules[key] and not fieldRules[key] then
      require("moonbox.diagnose").raiseAt(
        { key, subject = "defineSandbox" },
        ('unknown key "%s" in defineSandbox; it is an option of the backend'):format(key),
        ('write backend = moonbox.backend("native", { %s = ... })'):format(key)
      )
    end
  end
  local self = new(schema.options(fields, fieldRules, "defineSandbox"), file, origin)
  if not (loading and loading.unchecked) then
    self:_checkCapabilities()
  end
  return self
end

---The definition where there is no file. Its session names are per user.
---@param provider? string
---@param backendOptions? moonbox.Options
---@return moonbox.Definition
function definition.bare(provider, backendOptions)
  return new { backend = { provider = provider, options = backendOptions or {} } }
end

---@param path string
---@param unchecked? boolean Leaves capabilities for later, when the provider is certain.
---@return moonbox.Definition
function definition.loadFile(path, unchecked)
  local source = require "moonbox.source"
  if (fs.stat(path, true) or {}).type == "other" then
    -- Its path is the scope of its sessions, and opening a pipe could wait for ever.
    errors.raise("invalid_options", path .. " is not a regular file")
  end
  local file = fs.realPath(path) or errors.raise("not_found", "there is no file " .. path) --[[@as string]]
  local firstSource = #source.history + 1
  local chunk = source.compile(file, source.environment((paths.split(file))))
  local outer = loading
  loading = { file = file, unchecked = unchecked }
  local ok, result = require("moonbox.tasks").try(chunk)
  loading = outer
  if not ok then
    error(errors.is(result) and result or errors.new("invalid_options", tostring(result)))
  elseif getmetatable(result) ~= Definition then
    errors.raise(
      "invalid_options",
      file .. " does not return a definition",
      "end it with: return moonbox.defineSandbox { ... }"
    )
  end
  result.sources = table.move(source.history, firstSource, #source.history, 1, {})
  return result
end

---Runs a definition's file. A relative path starts at the file that is being loaded, if one is.
---@param path string
---@return moonbox.Definition
function definition.load(path)
  schema.check(path, schema.text, { subject = "the path of moonbox.load" })
  return definition.loadFile(paths.resolve(path, loading and (paths.split(loading.file))))
end

---This definition as changed by flags, which add to the flags that it has.
---@param flags moonbox.Flags
---@return moonbox.Definition
function Definition:_with(flags)
  if not next(flags) then
    return self
  end
  local derived = setmetatable(tables.copy(self), Definition)
  derived.flags, derived.fields = tables.copy(self.flags, flags), tables.copy(self.fields)
  flags = derived.flags
  local written = tables.copy(self:_backend().options)
  local providerName = registry.normalize(flags.provider or self.providerName)
  for key in pairs(written) do
    if providerName ~= self.providerName and not options.rules[key] then
      written[key] = nil -- the other provider's own
    end
  end
  written.image = flags.image or written.image
  if flags.mounts then
    written.mounts = tables.joined(written.mounts or {}, flags.mounts)
  end
  derived.fields.workspace = flags.workspace or self.fields.workspace
  derived:_bind(providerName, written)
  return derived
end

---The mounts whose source is a table of functions.
---@return { source: moonbox.LuaFilesystem, mountPoint: string, mode?: string }[]
function Definition:_luaMounts()
  local found = {}
  for _, mount in ipairs(self.written.mounts or {}) do
    found[#found + 1] = type(mount.source) == "table" and mount or nil
  end
  return found
end

---Whether it has functions that the sandbox's processes can call.
---@return boolean
function Definition:_answersCalls()
  return next(self.fields.commands or {}) ~= nil or self:_luaMounts()[1] ~= nil
end

function Definition:_checkCapabilities()
  local provider = self.provider
  ---@param values table
  ---@param needs table<string, string>
  ---@param path moonbox.Path
  local function check(values, needs, path)
    for key, capability in pairs(needs) do
      local value = values[key]
      local asked = value ~= nil and (type(value) ~= "table" or next(value) ~= nil)
      local has = key == "workspace" and provider.capabilities.workspaceUpload
        or provider.capabilities[capability]
      if asked and has == nil and key == "commands" then
        -- A plugin's instance will tell, by having `connect`.
        has = not package.loaded["moonbox.providers." .. self.providerName]
      end
      if asked and not has and not (provider.options or {})[key] then
        local failure = errors.lacking(self.providerName, capability, key)
        path[1] = key
        if capability == "templates" then
          failure.hint = "it cannot clone a template: do this work in onSession, or put it into the image"
        end
        require("moonbox.diagnose").raiseAt(path, failure.message, failure.hint, failure.code)
      end
    end
  end
  check(self.fields, fieldCapabilities, { subject = "defineSandbox", origin = self.origin })
  check(self.written, options.capabilities, self:_optionsPath())
  if self:_luaMounts()[1] and not provider.capabilities.luaFilesystems then
    errors.unsupported(self.providerName, "luaFilesystems", "a mount whose source is a table of functions")
  end
end

---Raises if the provider cannot give what the definition asks for. Starts nothing.
function Definition:check()
  self:_checkCapabilities()
  require("moonbox.network").check(self)
  if self.fields.workspace then
    require("moonbox.templates.workspace").of(self)
  end
end

---The session's sandbox: reconnects to it, or creates it and completes `onSession`.
---@param name string
---@return moonbox.Sandbox
function Definition:session(name)
  return require("moonbox.sessions").open(self, name)
end

---@class moonbox.CreateOptions
---@field id? string
---@field ports? integer[]
---@field networkPolicy? moonbox.NetworkPolicy
---@field snapshot? string|moonbox.Snapshot The files that it starts with. It then skips `onSession`.
---@field saved? moonbox.SavedFiles For moonbox's own use, as is `session`.
---@field session? string

local createRules = {
  id = "string",
  ports = options.rules.ports,
  networkPolicy = options.rules.networkPolicy,
  snapshot = "string|table",
}

---A new sandbox that lasts until it is destroyed.
---@param createOptions? moonbox.CreateOptions
---@return moonbox.Sandbox
function Definition:create(createOptions)
  return require("moonbox.creation").create(self, schema.options(createOptions, createRules, "def:create"))
end

---A new sandbox that is destroyed when its `<close>` variable goes out of scope, or the script ends.
---@param createOptions? moonbox.CreateOptions
---@return moonbox.Sandbox
function Definition:createScoped(createOptions)
  return require("moonbox.scoped").create(
    self,
    schema.options(createOptions, createRules, "def:createScoped")
  )
end

---An existing sandbox, by its id or from `sb:captureState()`. Never creates one.
---@param idOrState string|moonbox.CapturedState
---@return moonbox.Sandbox
function Definition:resume(idOrState)
  return require("moonbox.sessions").resume(self, idOrState)
end

---The snapshots of its sandboxes, of those that are gone too. Oldest first.
---@return moonbox.Snapshot[]
function Definition:snapshots()
  return require("moonbox.snapshots").list(self, { scope = self.scope })
end

---Can be repeated. Sandboxes that were made from it keep their files.
---@param snapshot string|moonbox.Snapshot
function Definition:deleteSnapshot(snapshot)
  require("moonbox.snapshots").delete(self, snapshot)
end

---@return moonbox.Listing[]
function Definition:list()
  return require("moonbox.inventory").ofDefinition(self)
end

return definition
