---Expiry with no daemon, for providers whose sandboxes live on this host. It is applied by whoever
---next opens a sandbox, by `gc`, and by a warden while the sandbox runs.
local errors = require "moonbox.errors"
local identity = require "moonbox.identity"
local lifecycle = require "moonbox.lifecycle"
local store = require "moonbox.store"
local system = require "moonbox.core.system"
local terms = require "moonbox.expiry.terms"

local expiry = {}

---@param definition moonbox.Definition
---@param id string
---@param record moonbox.Record
---@return number deleteAt
---@return number stopAt
function expiry.deadlines(definition, id, record)
  if not (record.expiration and definition.provider.idleSince) then
    return math.huge, math.huge
  end
  return terms.deadlines(record, definition.provider.idleSince(id))
end

---Stores the definition's terms, where they have changed.
---@param sandbox moonbox.Sandbox
---@return boolean changed
function expiry.adoptTerms(sandbox)
  if not (sandbox._definition.provider.idleSince and lifecycle.isOwn(sandbox)) then
    return false
  end
  local wanted, stored = terms.ofDefinition(sandbox._definition), sandbox._record.expiration
  if wanted then
    wanted.stoppedAt = stored and stored.stoppedAt
  end
  if identity.canonical(wanted) == identity.canonical(stored) then
    return false
  end
  sandbox:_updateRecord(function(record)
    record.expiration, record.createdAt = wanted, record.createdAt or system.time()
  end)
  return true
end

---Why an expired sandbox must be kept for now, if it must.
---@param sandbox moonbox.Sandbox
---@return string?
local function obstacle(sandbox)
  local record = sandbox._record
  local expiration = record.expiration --[[@as moonbox.Expiration]]
  local now = expiration.digest and terms.digestOf(record.definition)
  if now and now ~= expiration.digest then
    return "its definition has changed"
  elseif (record.hooks or {}).onDestroy and not sandbox._definition.fields.onDestroy then
    return "its onDestroy must run"
  end
end

---@param sandbox moonbox.Sandbox
---@param lock moonbox.core.Stream
local function delete(sandbox, lock)
  sandbox._lock = lock
  local _ <close> = require("moonbox.tasks").defer(function()
    sandbox._lock = nil
  end)
  sandbox:destroy()
end

---Acts on the terms that are due.
---@param sandbox moonbox.Sandbox
---@return "deleted"|"stopped"|"kept"|nil outcome
---@return string? reason Why it is kept.
function expiry.apply(sandbox)
  local function due()
    local deleteAt, stopAt = expiry.deadlines(sandbox._definition, sandbox.id, sandbox._record)
    return deleteAt <= system.time(), stopAt <= system.time()
  end
  local mustDelete, mustStop = due()
  if not (mustDelete or mustStop) then
    return nil
  end
  -- Another caller may have replaced the sandbox by now: decide again under the lock.
  local lock <close> = store.lock(sandbox._folder)
  sandbox:_currentRecord()
  mustDelete, mustStop = due()
  local reason = mustDelete and obstacle(sandbox)
  if mustDelete and not reason then
    delete(sandbox, lock --[[@as moonbox.core.Stream]])
    return "deleted"
  elseif mustStop or mustDelete then
    sandbox:stop()
    local function note(record)
      record.expiration.stoppedAt = system.time()
    end
    if sandbox._definition.provider.records then
      sandbox:_updateRecord(note)
    else
      note(sandbox._record)
      store.write(sandbox._folder, sandbox._record)
    end
    return reason and "kept" or "stopped", reason or nil
  end
end

---Before a caller connects: raises not_found for a sandbox that has expired.
---@param sandbox moonbox.Sandbox
function expiry.admit(sandbox)
  local outcome, reason = expiry.apply(sandbox)
  if outcome == "deleted" then
    errors.raise(
      "not_found",
      ("the sandbox %s had expired, and is now removed"):format(sandbox.id),
      nil,
      "expired"
    )
  elseif outcome == "kept" then
    errors.raise(
      "not_running",
      ("the sandbox %s has expired, and is kept only because %s"):format(sandbox.id, reason),
      "name its definition with -f"
    )
  end
end

---A throwaway has no record for a warden to read, and its caller is always there.
---@param sandbox moonbox.Sandbox
local function attendThrowaway(sandbox)
  require("moonbox.tasks").spawn(function()
    local deleteAt, stopAt = terms.deadlines(sandbox._record, nil)
    require("moonbox.core.task").sleep(math.min(deleteAt, stopAt) - system.time())
    if not sandbox._destroyed then
      require("moonbox.messages").say "the sandbox has expired"
      sandbox:destroy()
    end
  end)
end

---Sees to the terms that can come due while the guest runs. For one that has just started, or whose
---terms have changed.
---@param sandbox moonbox.Sandbox
function expiry.post(sandbox)
  local definition = sandbox._definition
  local needed = false
  for _, term in ipairs(sandbox._record.expiration.terms) do
    needed = needed or term.type ~= "ttl-idle" or term.ms <= (definition.options.idleTimeoutMs or math.huge)
  end
  if sandbox._throwaway then
    attendThrowaway(sandbox)
  elseif needed then
    require("moonbox.expiry.warden").start(sandbox)
  end
end

---For `gc`: applies the terms of one sandbox, under its own definition where that is at hand.
---@param place moonbox.Place
---@param id string
---@param given? moonbox.Definition
---@return boolean deleted
function expiry.collect(place, id, given)
  local inventory = require "moonbox.inventory"
  local record = errors.orNil(store.read, place.directory .. "/" .. id) -- `ls` shows damage
  if not (record and record.expiration) then
    return false
  end
  local definition = inventory.definitionFor(place, record, given)
  local exists, found = pcall(lifecycle.find, definition, id)
  if not exists and errors.is(found, "not_found") then -- another machine has removed it
    return false
  elseif not exists then
    error(found, 0)
  end
  local sandbox <close> = found
  lifecycle.noteHooks(sandbox)
  expiry.adoptTerms(sandbox)
  local outcome, reason = expiry.apply(sandbox)
  if outcome == "kept" then
    require("moonbox.messages").say(
      ("%s has expired, but is kept because %s"):format(id, reason),
      "let its definition decide: moonbox gc -f "
        .. require("moonbox.shell").quote(record.definition or "FILE")
    )
  end
  return outcome == "deleted"
end

return expiry
