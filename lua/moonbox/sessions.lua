---Sessions: the sandbox that a name stands for.
local errors = require "moonbox.errors"
local fs = require "moonbox.core.fs"
local identity = require "moonbox.identity"
local lifecycle = require "moonbox.lifecycle"
local paths = require "moonbox.paths"
local state = require "moonbox.state"

local sessions = {}

---@param key string
---@return string
local function flagsPath(key)
  return paths.home() .. "/sessions/" .. key .. ".json"
end

---@param key string
---@return { id: string, flags: moonbox.Flags }?
local function storedFlags(key)
  return state.read(flagsPath(key), "delete it, and give the session's flags again")
end

---The definition with the flags that the session was created with, under any that it has itself.
---@param definition moonbox.Definition
---@param name string
---@return moonbox.Definition
---@return string id
function sessions.locate(definition, name)
  identity.checkSession(name)
  local flags = (storedFlags(identity.sessionKey(definition.scope, name)) or {}).flags or {}
  for key in pairs(definition.flags) do
    flags[key] = nil
  end
  definition = definition:_with(flags)
  return definition, identity.forSession(definition, name)
end

---@param definition moonbox.Definition
---@param name string
---@param id string
local function announceOlder(definition, name, id)
  local key = identity.sessionKey(definition.scope, name)
  for _, other in ipairs(require("moonbox.inventory").idsWhere(definition, identity.belongsTo, key)) do
    if other ~= id then
      require("moonbox.messages").say(
        ('the session "%s" gets a new sandbox, because its provider, its image or a fixed option has changed'):format(
          name
        ),
        "the old one keeps its files: reach it with --id " .. other
      )
    end
  end
end

---Stores them before the sandbox is made, so that other callers wait for that one.
---@param key string
---@param stored { id: string, flags: moonbox.Flags }
---@return table undo A `<close>` value that puts the earlier flags back after a failure.
local function storeFlags(key, stored)
  local earlier = storedFlags(key)
  state.write(flagsPath(key), stored)
  return require("moonbox.tasks").defer(function(failure)
    if failure and earlier and earlier.id ~= stored.id then
      pcall(state.write, flagsPath(key), earlier)
    elseif failure then
      fs.remove(flagsPath(key))
    end
  end)
end

---@param definition moonbox.Definition
---@param name string
---@param id string
---@return table? undo
local function beforeCreating(definition, name, id)
  announceOlder(definition, name, id)
  local flags = {}
  for key, value in pairs(definition.flags) do
    flags[key] = key ~= "allow" and value or nil -- the sandbox's record has those, until a policy ends them
  end
  return next(definition.flags) and storeFlags(identity.keyOf(id), { id = id, flags = flags })
end

---@param definition moonbox.Definition
---@param name string
---@return moonbox.Sandbox
function sessions.open(definition, name)
  local id
  definition, id = sessions.locate(definition, name)
  return lifecycle.getOrCreate(definition, id, name, function()
    return beforeCreating(definition, name, id)
  end)
end

---@param definition moonbox.Definition
---@param name string
function sessions.requireUnused(definition, name)
  identity.checkSession(name)
  local key = identity.sessionKey(definition.scope, name)
  local id = require("moonbox.inventory").idsWhere(definition, identity.belongsTo, key)[1]
  if id then
    errors.raise(
      "already_exists",
      ('the session "%s" already has the sandbox %s'):format(name, id),
      "choose another name, or remove it with `moonbox rm`"
    )
  end
end

---A session's new sandbox. It fails where the session has one.
---@param definition moonbox.Definition
---@param name string
---@param createOptions moonbox.CreateOptions
---@return moonbox.Sandbox
function sessions.create(definition, name, createOptions)
  createOptions.id, createOptions.session = identity.forSession(definition, name), name
  return require("moonbox.creation").create(definition, createOptions, function(sandbox)
    return beforeCreating(definition, name, sandbox.id)
  end)
end

---Drops a session's flags along with the sandbox that they made.
---@param id string
function sessions.forget(id)
  local key = identity.keyOf(id)
  local ok, stored = pcall(storedFlags, key)
  if not ok or (stored and stored.id == id) then
    fs.remove(flagsPath(key))
  end
end

---@param definition moonbox.Definition
---@param idOrState string|moonbox.CapturedState
---@return moonbox.Sandbox
function sessions.resume(definition, idOrState)
  local id = idOrState
  if type(idOrState) == "table" then
    id = idOrState.id
    if idOrState.session then
      definition = sessions.locate(definition, idOrState.session)
    end
    if idOrState.backendName ~= definition.options.backendName then
      errors.raise(
        "not_found",
        ("the state is from the backend %s, not %s"):format(
          idOrState.backendName,
          definition.options.backendName
        )
      )
    end
  end
  identity.checkId(id)
  return lifecycle.resume(definition, id --[[@as string]])
end

return sessions
