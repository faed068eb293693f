---Builds a template, in a sandbox that ends with its caller.
local errors = require "moonbox.errors"
local shelf = require "moonbox.snapshots.shelf"

local STOP_GRACE_MS = 2000

---What belongs to sessions, and stays out of a template.
local sessionOptions = { mounts = true, volumes = true, ports = true, ttl = true, lifecycle = true }

---@param source table
---@param without table<string, true>
---@return table
local function copy(source, without)
  local result = setmetatable({}, getmetatable(source))
  for key, value in pairs(source) do
    if not without[key] then
      result[key] = value
    end
  end
  return result
end

---@param definition moonbox.Definition
---@return moonbox.Definition
local function forBuilder(definition)
  local derived = copy(definition, {})
  derived.fields = { name = definition.fields.name, backend = definition.fields.backend }
  derived.flags = copy(definition.flags, { mounts = true, workspace = true })
  derived:_bind(definition.providerName, copy(definition.written, sessionOptions))
  return derived
end

---@param definition moonbox.Definition
---@param folder string
---@param storedWorkspace? string
---@return moonbox.SavedFiles
return function(definition, folder, storedWorkspace)
  local provider, derived = definition.provider, forBuilder(definition)
  local workspace = storedWorkspace and { id = "workspace", kind = "workspace", directory = storedWorkspace }
  local builder <close> =
    require("moonbox.scoped").create(derived, { saved = provider.ownFiles and workspace or nil }, true)
  local instance = builder._instance
  if not instance.snapshot then
    errors.raise(
      "provider_misconfigured",
      ("the provider %s has the capability templates, but no snapshot"):format(definition.providerName)
    )
  end
  if workspace and not provider.ownFiles then
    require("moonbox.templates.workspace").upload(builder, workspace.directory)
  end
  derived.fields.bootstrap = definition.fields.bootstrap
  builder:_runHook "bootstrap"
  if instance.becomeTemplate then -- what bootstrap has left running gets to write its files
    local ok, failure = pcall(require("moonbox.transport").shutDown, (builder:_transport()), STOP_GRACE_MS)
    if not (ok or errors.is(failure, "not_running")) then -- a container's end can overtake its guest's reply
      error(failure, 0)
    end
    builder:stop()
  end
  return shelf.add(
    provider,
    folder,
    { kind = "template" },
    assert(instance.becomeTemplate or instance.snapshot)
  )
end
