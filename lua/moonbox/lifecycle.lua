---Finds sandboxes and wakes them. All that changes whether one exists (`creation`, `removal`) happens
---under the lock on its folder, so nobody sees one half made.
local Sandbox = require "moonbox.sandbox"
local errors = require "moonbox.errors"
local identity = require "moonbox.identity"
local network = require "moonbox.network"
local store = require "moonbox.store"
local tasks = require "moonbox.tasks"

local lifecycle = {}

---@param definition moonbox.Definition
---@param id string
---@return moonbox.Record? # Nil where the sandbox is not whole.
local function readRecord(definition, id)
  if definition.provider.records then
    return require("moonbox.records").read(definition, id)
  end
  return store.read(definition:_folderOf(id))
end

---Whether moonbox itself must see to the expiry that the definition asks for.
---@param definition moonbox.Definition
---@return boolean
function lifecycle.expires(definition)
  return definition.provider.idleSince ~= nil
    and (definition.options.ttl or definition.options.lifecycle) ~= nil
end

---The hooks that a caller who lacks the definition would skip.
---@param definition moonbox.Definition
---@return table<string, true>?
function lifecycle.laterHooks(definition)
  local fields = definition.fields
  return (fields.onResume or fields.onDestroy)
    and { onResume = fields.onResume and true, onDestroy = fields.onDestroy and true }
end

---A handle on an existing sandbox, which is not woken. Nil where the provider says that it is gone.
---@param definition moonbox.Definition
---@param id string
---@param record moonbox.Record
---@return moonbox.Sandbox?
function lifecycle.attach(definition, id, record)
  local sandbox = Sandbox.new(definition, id, record)
  return sandbox:_attach(definition.provider.find or definition.provider.get) and sandbox or nil
end

---Whether the definition may speak for the sandbox. One with no file only serves to reach it.
---@param sandbox moonbox.Sandbox
---@return boolean
function lifecycle.isOwn(sandbox)
  local definition = sandbox._definition
  return definition.file ~= nil and (sandbox._record.scope or definition.scope) == definition.scope
end

---Stores which hooks the definition has now.
---@param sandbox moonbox.Sandbox
function lifecycle.noteHooks(sandbox)
  local hooks, stored = lifecycle.laterHooks(sandbox._definition), sandbox._record.hooks
  if
    (hooks or stored)
    and lifecycle.isOwn(sandbox)
    and identity.canonical(hooks) ~= identity.canonical(stored)
  then
    sandbox:_updateRecord(function(record)
      record.hooks = hooks
    end)
  end
end

---What a start through this handle leaves out, because it has the sandbox's id and not its definition.
---@param sandbox moonbox.Sandbox
---@return string[]
local function leftOutOfStart(sandbox)
  local record, definition, names = sandbox._record, sandbox._definition, {}
  if not definition.file then
    names[1] = (record.hooks or {}).onResume and "onResume"
    names[#names + 1] = record.calls and not definition:_answersCalls() and "commands" or nil
    for _, key in ipairs { "mounts", "volumes" } do
      names[#names + 1] = (record.options or {})[key] and not definition.written[key] and key or nil
    end
  end
  return names
end

---Brings an existing sandbox in line with its definition, and starts it if it is stopped.
---@param sandbox moonbox.Sandbox
---@return moonbox.Sandbox
function lifecycle.wake(sandbox)
  local _ <close> = tasks.defer(function(failure)
    if failure then -- the caller gets no handle to close
      sandbox:shutdown()
    end
  end)
  sandbox._definition:_checkCapabilities()
  network.reconcile(sandbox)
  lifecycle.noteHooks(sandbox)
  local newTerms = (sandbox._record.expiration or lifecycle.expires(sandbox._definition))
    and require("moonbox.expiry").adoptTerms(sandbox)
  local leftOut = leftOutOfStart(sandbox)
  local _, started = sandbox:_transport()
  if started and leftOut[1] then
    require("moonbox.messages").say(
      "the sandbox has started without its " .. table.concat(leftOut, " and "),
      "`moonbox stop` it, then reach it through its definition and its session"
    )
  end
  if newTerms and not started and sandbox._record.expiration then
    require("moonbox.expiry").post(sandbox)
  end
  return sandbox
end

---@param definition moonbox.Definition
---@param id string
---@param session string
---@param beforeCreating fun(): table? May give a `<close>` value, which sees the outcome.
---@return moonbox.Sandbox
function lifecycle.getOrCreate(definition, id, session, beforeCreating)
  local folder = definition:_folderOf(id)
  local stored = readRecord(definition, id)
  local found = stored and lifecycle.attach(definition, id, stored)
  if found then
    local ok, failure = tasks.try(lifecycle.wake, found)
    if ok then
      return found
    elseif
      not errors.is(failure, "not_found")
      or (failure.reason ~= "gone" and failure.reason ~= "expired" and store.isWhole(folder))
    then
      error(failure, 0)
    elseif failure.reason == "expired" then
      require("moonbox.messages").say(failure.message .. "; the session gets a new one")
    end
  end
  return require("moonbox.creation").forSession(definition, id, session, beforeCreating)
end

---A handle on an existing sandbox, which is not woken.
---@param definition moonbox.Definition
---@param id string
---@return moonbox.Sandbox
function lifecycle.find(definition, id)
  local folder, provider = definition:_folderOf(id), definition.provider
  local record = readRecord(definition, id)
  if not record and provider.records then
    local _ <close> = store.claim(folder)
    record = require("moonbox.records").await(definition, id)
    if not record then
      store.remove(folder)
    end
  elseif not record then
    local held <close> = store.lock(folder) -- it may be in the making
    record = store.read(folder)
    if not record and not store.isUnfinished(folder) then
      if held then -- otherwise there was no folder, and one that is there now is another caller's
        store.requireEmpty(folder)
      end
      local unknown = { scope = definition.scope }
      local adopted = provider.find and lifecycle.attach(definition, id, unknown)
      if adopted and not held and require("moonbox.core.fs").stat(folder) then
        return lifecycle.find(definition, id)
      elseif adopted then
        store.write(folder, unknown)
        return adopted
      end
    end
  end
  return record and lifecycle.attach(definition, id, record)
    or error(errors.new("not_found", "there is no sandbox " .. id, "`moonbox ls` lists the sandboxes"))
end

---@param definition moonbox.Definition
---@param id string
---@return moonbox.Sandbox
function lifecycle.resume(definition, id)
  if not definition.provider.find then
    errors.raise(
      "capability_unsupported",
      ("the provider %s has no find, which resume needs"):format(definition.providerName)
    )
  end
  return lifecycle.wake(lifecycle.find(definition, id))
end

return lifecycle
