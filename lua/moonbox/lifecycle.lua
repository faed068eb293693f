---Makes, finds and removes sandboxes. All that changes whether one exists happens under the lock on
---its folder, so nobody sees one half made.
local Sandbox = require "moonbox.sandbox"
local errors = require "moonbox.errors"
local identity = require "moonbox.identity"
local network = require "moonbox.network"
local store = require "moonbox.store"
local tasks = require "moonbox.tasks"

local lifecycle = {}

---@param definition moonbox.Definition
---@param id string
---@return string
local function folderOf(definition, id)
  return definition.directory .. "/" .. id
end

---@param definition moonbox.Definition
---@param id string
---@return moonbox.Record? # Nil where the sandbox is not whole.
local function readRecord(definition, id)
  if definition.provider.records then
    return require("moonbox.records").read(definition, id)
  end
  return store.read(folderOf(definition, id))
end

---Whether moonbox itself must see to the expiry that the definition asks for.
---@param definition moonbox.Definition
---@return boolean
local function expires(definition)
  return definition.provider.idleSince ~= nil
    and (definition.options.ttl or definition.options.lifecycle) ~= nil
end

---The hooks that a caller who lacks the definition would skip.
---@param definition moonbox.Definition
---@return table<string, true>?
local function laterHooks(definition)
  local fields = definition.fields
  return (fields.onResume or fields.onDestroy)
    and { onResume = fields.onResume and true, onDestroy = fields.onDestroy and true }
end

---Raises, before anything is made, if the provider cannot give what is asked.
---@param definition moonbox.Definition
---@param session? string
---@param createOptions moonbox.CreateOptions
---@return moonbox.Record
local function newRecord(definition, session, createOptions)
  definition:_checkCapabilities()
  if createOptions.snapshot then
    createOptions.saved = require("moonbox.snapshots").find(definition, createOptions.snapshot)
  end
  local policy = network.initial(definition, createOptions.networkPolicy)
  -- A copy skips onSession, which may be what tightened the original's policy.
  local inherited = not createOptions.networkPolicy and (createOptions.saved or {}).network
  local isSilent = not (definition.file or policy.written)
  local isSame = inherited and identity.canonical(inherited.written) == identity.canonical(policy.written)
  if inherited and (isSilent or isSame or network.isOutdated(definition, inherited)) then
    network.check(definition, inherited)
    policy = inherited
  end
  local now = require("moonbox.core.system").time()
  return {
    session = session,
    scope = definition.scope,
    definition = definition.file,
    hooks = laterHooks(definition),
    createdAt = now,
    network = policy,
    expiration = expires(definition) and require("moonbox.expiry.terms").ofNewSandbox(definition, now) or nil,
  }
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

---@param sandbox moonbox.Sandbox
local function noteHooks(sandbox)
  local definition, stored = sandbox._definition, sandbox._record.hooks
  local hooks = laterHooks(definition)
  if
    (hooks or stored)
    and definition.file
    and definition.scope == sandbox._record.scope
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
  sandbox._definition:_checkCapabilities()
  network.reconcile(sandbox)
  local newTerms = (sandbox._record.expiration or expires(sandbox._definition))
    and require("moonbox.expiry").adoptTerms(sandbox)
  noteHooks(sandbox)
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

---Needs the lock.
---@param definition moonbox.Definition
---@param id string
---@param isDebris? boolean Only what this machine left unfinished is meant.
local function wipe(definition, id, isDebris)
  local folder, provider = folderOf(definition, id), definition.provider
  store.markUnfinished(folder)
  if not (isDebris and provider.records) or require("moonbox.records").isOursToClear(definition, id) then
    provider.destroy(id)
  end
  store.remove(folder)
end

---@param definition moonbox.Definition
---@param id string
local function announceLoss(definition, id)
  require("moonbox.messages").say(
    ("the sandbox %s has been removed from %s, so this is a new one, without its files"):format(
      id,
      definition.providerName
    )
  )
end

---Needs the lock. Gives the sandbox if it is whole, and otherwise leaves its folder empty.
---@param definition moonbox.Definition
---@param id string
---@param record moonbox.Record For a sandbox that the provider has but this machine does not know.
---@return moonbox.Sandbox?
local function findOrClear(definition, id, record)
  local folder, provider = folderOf(definition, id), definition.provider
  if provider.records and not require("moonbox.records").await(definition, id) then
    return nil
  end
  local stored = store.read(folder)
  if stored or store.isUnfinished(folder) then
    local sandbox = stored and lifecycle.attach(definition, id, stored)
    if not sandbox then
      store.markUnfinished(folder)
      provider.destroy(id)
      store.clear(folder)
    end
    return sandbox or nil
  end
  store.requireEmpty(folder)
  local adopted = provider.find and lifecycle.attach(definition, id, record)
  if adopted then
    store.write(folder, record)
  end
  return adopted or nil
end

---@param sandbox moonbox.Sandbox
---@param saved? moonbox.SavedFiles The files that it starts with.
local function make(sandbox, saved)
  local definition = sandbox._definition
  local made = sandbox:_attach(function(id, spec)
    spec.snapshot, spec.record = saved, sandbox._claim and sandbox._claim.marked or spec.record
    return definition.provider.get(id, spec)
  end)
  if not made then
    errors.raise(
      "provider_misconfigured",
      ("get of the provider %s returned no instance"):format(definition.providerName)
    )
  elseif saved and not definition.provider.startsFromSnapshot then
    local restore = sandbox._instance.restore
      or errors.unsupported(definition.providerName, "restore", "a copy of a sandbox") --[[@as function]]
    restore(saved)
  end
end

---Needs the lock and an empty folder. A failure leaves nothing.
---@param sandbox moonbox.Sandbox
---@param lock moonbox.core.Stream
---@param createOptions moonbox.CreateOptions
local function build(sandbox, lock, createOptions)
  local definition = sandbox._definition
  store.markUnfinished(sandbox._folder)
  local _ <close> = tasks.defer(function(failure)
    if failure then
      sandbox:shutdown()
      local ok, problem = pcall(wipe, definition, sandbox.id, true)
      if not ok and tostring(problem) ~= tostring(failure) then -- as when the provider is out of reach
        require("moonbox.messages").report(problem)
      end
    end
  end)
  sandbox._lock = lock
  local claim <close> = definition.provider.records
    and not sandbox._throwaway
    and require("moonbox.records").claim(definition, sandbox.id, sandbox._record)
  sandbox._claim = claim or nil
  if definition.fields.workspace and definition.provider.capabilities.workspaceUpload then
    make(sandbox)
    require("moonbox.templates.workspace").seed(sandbox)
  elseif not createOptions.saved and (definition.fields.workspace or definition.fields.bootstrap) then
    require("moonbox.templates").instantiate(sandbox, make)
  else
    make(sandbox, createOptions.saved)
  end
  sandbox:_transport()
  for _, list in ipairs { definition.options.ports or {}, createOptions.ports or {} } do
    for _, port in ipairs(list) do
      sandbox:exposePort(port)
    end
  end
  if not createOptions.saved then
    sandbox:_runHook "onSession"
  end
  sandbox._isNew = false
  if claim then
    claim.complete(sandbox._record)
  end
  if not sandbox._throwaway then
    store.markWhole(sandbox._folder, sandbox._record)
    sandbox._lock = nil
  end
  if sandbox._record.expiration then
    require("moonbox.expiry").post(sandbox)
  end
end

---@param definition moonbox.Definition
---@param id string
---@param session string
---@param beforeCreating fun(): table? May give a `<close>` value, which sees the outcome.
---@return moonbox.Sandbox
function lifecycle.getOrCreate(definition, id, session, beforeCreating)
  local folder = folderOf(definition, id)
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
  local record = newRecord(definition, session, {})
  do
    local lock <close> = store.claim(folder)
    local wasWhole = store.isWhole(folder)
    found = findOrClear(definition, id, record)
    if not found then
      if wasWhole and definition.provider.records then
        announceLoss(definition, id)
      end
      local sandbox = Sandbox.new(definition, id, record, true)
      local ok, failure = tasks.try(function()
        local _ <close> = beforeCreating()
        build(sandbox, lock, {})
      end)
      -- With no instance yet, that failure says that another machine came first.
      local isOvertaken = definition.provider.records and not sandbox._instance
      if ok or not (isOvertaken and errors.is(failure, "already_exists")) then
        return ok and sandbox or error(failure, 0)
      end
    end
  end
  return found and lifecycle.wake(found) or lifecycle.getOrCreate(definition, id, session, beforeCreating)
end

---@param definition moonbox.Definition
---@param createOptions moonbox.CreateOptions
---@param onClaimed? fun(sandbox: moonbox.Sandbox): table? Called once the id is this caller's, as `beforeCreating` is.
---@param throwaway? boolean It is never marked whole, and its handle keeps the lock.
---@return moonbox.Sandbox
function lifecycle.create(definition, createOptions, onClaimed, throwaway)
  local id = createOptions.id or identity.fresh(definition)
  identity.checkId(id)
  local record = newRecord(definition, createOptions.session, createOptions)
  local lock = store.claim(folderOf(definition, id))
  local _ <close> = tasks.defer(function(failure)
    if failure or not throwaway then
      lock:close()
    end
  end)
  if createOptions.id and findOrClear(definition, id, record) then
    errors.raise(
      "already_exists",
      ("the sandbox %s already exists"):format(id),
      "def:resume(id) reconnects to it"
    )
  end
  local sandbox = Sandbox.new(definition, id, record, true)
  sandbox._throwaway = throwaway
  local _ <close> = onClaimed and onClaimed(sandbox)
  build(sandbox, lock, createOptions)
  return sandbox
end

---A handle on an existing sandbox, which is not woken.
---@param definition moonbox.Definition
---@param id string
---@return moonbox.Sandbox
function lifecycle.find(definition, id)
  local folder, provider = folderOf(definition, id), definition.provider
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

---Removes a sandbox, whole or not, without calling its hooks. Can be repeated.
---@param definition moonbox.Definition
---@param id string
---@param lock? moonbox.core.Stream The folder's lock, where the caller has it.
function lifecycle.destroy(definition, id, lock)
  local folder = folderOf(definition, id)
  local held <close> = lock or store.lock(folder)
  if not held then
    return definition.provider.destroy(id)
  end
  if not lock then
    store.requireOurs(folder)
  end
  tasks.shielded(wipe, definition, id, lock ~= nil and not store.isWhole(folder))
  if not lock then -- a throwaway's handle has the lock, and no session
    require("moonbox.sessions").forget(id)
  end
end

return lifecycle
