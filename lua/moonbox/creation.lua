---Makes sandboxes, under the lock on their folders. A failure leaves nothing.
local Sandbox = require "moonbox.sandbox"
local errors = require "moonbox.errors"
local identity = require "moonbox.identity"
local lifecycle = require "moonbox.lifecycle"
local network = require "moonbox.network"
local store = require "moonbox.store"
local tasks = require "moonbox.tasks"

local creation = {}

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
    hooks = lifecycle.laterHooks(definition),
    createdAt = now,
    network = policy,
    expiration = lifecycle.expires(definition)
        and require("moonbox.expiry.terms").ofNewSandbox(definition, now)
      or nil,
  }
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
  local folder, provider = definition:_folderOf(id), definition.provider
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
      or error(errors.lacking(definition.providerName, "restore", "a copy of a sandbox"))
    restore(saved)
  end
end

---Needs the lock. What cannot be removed stays marked as unfinished, for `gc`.
---@param sandbox moonbox.Sandbox
---@param failure any Why it could not be made.
local function abandon(sandbox, failure)
  sandbox:shutdown()
  local ok, problem = pcall(require("moonbox.removal").wipe, sandbox._definition, sandbox.id, true)
  ---@cast problem moonbox.api.Failure
  -- Records and sandboxes go through one client, so where that has never got through, nothing was made.
  if errors.is(problem) and problem.unreached and sandbox._definition.provider.records then
    store.remove(sandbox._folder)
  elseif not ok and tostring(problem) ~= tostring(failure) then
    require("moonbox.messages").report(problem)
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
      abandon(sandbox, failure)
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
      require "moonbox.sandbox.access"
      sandbox:_declarePort(port)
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

---Makes a session's sandbox, unless another caller is first.
---@param definition moonbox.Definition
---@param id string
---@param session string
---@param beforeCreating fun(): table?
---@return moonbox.Sandbox
function creation.forSession(definition, id, session, beforeCreating)
  local folder = definition:_folderOf(id)
  local found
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
function creation.create(definition, createOptions, onClaimed, throwaway)
  local id = createOptions.id or identity.fresh(definition)
  identity.checkId(id)
  local record = newRecord(definition, createOptions.session, createOptions)
  local lock = store.claim(definition:_folderOf(id))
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

return creation
