---Records that a provider keeps, so that callers on several machines share its sandboxes. The record
---in the sandbox's folder is then only a copy, and the folder's lock orders only this machine's callers.
local core = require "moonbox.core.task"
local errors = require "moonbox.errors"
local fs = require "moonbox.core.fs"
local identity = require "moonbox.identity"
local state = require "moonbox.state"
local store = require "moonbox.store"
local system = require "moonbox.core.system"
local tables = require "moonbox.tables"
local tasks = require "moonbox.tasks"

local records = {}

---@class moonbox.SharedRecords
---@field load fun(id: string): moonbox.Record?, any The record, and its version.
---@field save fun(id: string, record: moonbox.Record, version: any): any The new version, or nil where another caller came first. The first save has no version, and comes before `get`.
---@field isLive? fun(id: string): boolean Cheaply tells that the sandbox runs, so that the copy will do.
---@field sweep? fun(): string[] Removes what is left of throwaways whose callers are gone, and gives their ids.
---@field leased? fun(server: string, dueBy?: integer): table<string, moonbox.Record> By id, those with this `lease.server` and a `lease.dueAt` no later. With it, a server can have replicas.

---Marks a record while its sandbox is set up. Its caller renews `at` as a sign of life.
---@class moonbox.SettingUp
---@field claim string
---@field at integer

local BEAT_MS, SILENCE_MS = 3000, 15000
local CLAIM_FILE = "/claim"

---A mark this old is dead, whatever the two clocks differ by.
local ABANDONED_AFTER_MS = 600000

---@param definition moonbox.Definition
---@param id string
---@return moonbox.SharedRecords
---@return string folder
local function placeOf(definition, id)
  return assert(definition.provider.records), definition:_folderOf(id)
end

---@param folder string
---@param record moonbox.Record
---@return moonbox.Record
local function keepCopy(folder, record)
  local readable, copy = pcall(store.read, folder)
  record.format = record.format or state.FORMAT
  if record.format ~= state.FORMAT then
    errors.raise(
      "io_failed",
      "the sandbox's record has a later format",
      "use the newer moonbox that wrote it"
    )
  elseif not readable or identity.canonical(copy) ~= identity.canonical(record) then
    store.write(folder, record)
  end
  return record
end

---The record as it is now, or nil where the sandbox is gone or not yet whole.
---@param definition moonbox.Definition
---@param id string
---@return moonbox.Record?
function records.fetch(definition, id)
  local shared, folder = placeOf(definition, id)
  local record = shared.load(id)
  return record and not record.settingUp and keepCopy(folder, record) or nil
end

---As `fetch`, but asks nobody while the sandbox is known to run.
---@param definition moonbox.Definition
---@param id string
---@return moonbox.Record?
function records.read(definition, id)
  local shared, folder = placeOf(definition, id)
  return shared.isLive and shared.isLive(id) and store.read(folder) or records.fetch(definition, id)
end

---@param definition moonbox.Definition
---@param id string
---@param change fun(record: moonbox.Record) Runs again where another caller came first.
---@return moonbox.Record? # Nil where the sandbox is gone.
function records.update(definition, id, change)
  local shared, folder = placeOf(definition, id)
  local outcome = tasks.poll(function()
    local record, version = shared.load(id)
    if not record or record.settingUp then
      return {}
    end
    change(record)
    return shared.save(id, record, version) and { record }
  end)
  return outcome[1] and keepCopy(folder, outcome[1])
end

---@param folder string
---@return string? # The claim of the last set-up that this machine began there.
function records.ownClaim(folder)
  return fs.readFile(folder .. CLAIM_FILE)
end

---Whether a caller of this machine left the mark. Whoever has the folder's lock knows that it is dead.
---@param folder string
---@param record moonbox.Record
---@return boolean
local function isOwnMark(folder, record)
  return record.settingUp ~= nil and record.settingUp.claim == records.ownClaim(folder)
end

---Needs the lock. False where what this machine left unfinished is now another machine's.
---@param definition moonbox.Definition
---@param id string
---@return boolean
function records.isOursToClear(definition, id)
  local shared, folder = placeOf(definition, id)
  local record = shared.load(id)
  return not record or isOwnMark(folder, record)
end

---@param folder string
---@return moonbox.SettingUp
local function newMark(folder)
  local mark = { claim = system.randomHex(16), at = system.time() }
  store.markUnfinished(folder)
  local file <close> = fs.open(folder .. CLAIM_FILE, "w")
  file:write(mark.claim)
  return mark
end

---Needs the lock. Waits out another machine's set-up, and removes a sandbox whose set-up has died.
---@param definition moonbox.Definition
---@param id string
---@return moonbox.Record? # Nil where there is no such sandbox. The folder is then empty but for its marker.
function records.await(definition, id)
  local shared, folder = placeOf(definition, id)
  local seen, seenAt, pause = nil, 0, 20
  for record, version in
    function()
      return shared.load(id)
    end
  do
    local mark = record.settingUp
    if not mark then
      return keepCopy(folder, record)
    elseif seen ~= mark.claim .. mark.at then
      seen, seenAt = mark.claim .. mark.at, core.now()
    end
    local isDead = isOwnMark(folder, record)
      or core.now() - seenAt > SILENCE_MS
      or system.time() - mark.at > ABANDONED_AFTER_MS
    if not isDead then
      core.sleep(pause)
      pause = math.min(pause * 1.5, 500)
    elseif shared.save(id, tables.copy(record, { settingUp = newMark(folder) }), version) then
      definition.provider.destroy(id)
    end
  end
  store.markUnfinished(folder)
  store.clear(folder)
  return nil
end

---For `gc`, on behalf of machines that may never come back. Removes what they left unfinished, and
---copies the records whose terms are due, so that those sandboxes count as this machine's.
---@param definition moonbox.Definition
---@return string[] removed
function records.collect(definition)
  local provider, sweep = definition.provider, assert(definition.provider.records).sweep
  local removed = sweep and sweep() or {}
  for id, learnt in pairs(select(2, provider.list()) or {}) do
    local record, folder = learnt.record or {}, definition:_folderOf(id)
    local mark = record.settingUp
    local isWanted = identity.isId(id)
      and record.scope == definition.scope
      and (
        mark and system.time() - mark.at > ABANDONED_AFTER_MS
        or not mark
          and math.min(require("moonbox.expiry").deadlines(definition, id, record)) <= system.time()
      )
    local lock <close> = isWanted and store.claim(folder)
    if lock and not records.await(definition, id) then
      store.remove(folder)
      removed[#removed + 1] = id
    end
  end
  return removed
end

---The right to set a sandbox up.
---@class moonbox.Claim
---@field marked moonbox.Record As other machines see it meanwhile.
---@field complete fun(record: moonbox.Record) Makes the sandbox whole for all machines.

---Needs the lock. Raises already_exists where another machine came first.
---@param definition moonbox.Definition
---@param id string
---@param record moonbox.Record
---@return moonbox.Claim # For a `<close>` variable.
function records.claim(definition, id, record)
  local shared, folder = placeOf(definition, id)
  local mark, turn = newMark(folder), tasks.mutex()
  local marked = tables.copy(record, { settingUp = mark })
  marked.format, record.format = state.FORMAT, state.FORMAT
  if not tasks.shielded(shared.save, id, marked, nil) then
    errors.raise("already_exists", ("the sandbox %s already exists"):format(id))
  end

  ---@param wanted moonbox.Record
  ---@return boolean isStillOurs
  local function replace(wanted)
    return tasks.poll(function()
      local stored, version = shared.load(id)
      local isOurs = stored and stored.settingUp and stored.settingUp.claim == mark.claim
      return not isOurs and "lost" or shared.save(id, wanted, version) and "saved"
    end) == "saved"
  end

  local beating = tasks.spawn(function()
    repeat
      core.sleep(BEAT_MS)
      local _ <close> = turn:hold()
      mark.at = system.time()
      local reached, isOurs = pcall(replace, marked)
    until not isOurs or not reached and errors.is(isOurs, "cancelled")
  end)
  local claim = { marked = marked }
  function claim.complete(whole)
    local _ <close> = turn:hold()
    if not replace(whole) then
      errors.raise("unavailable", ("another caller removed the sandbox %s during its set-up"):format(id))
    end
  end
  return setmetatable(claim, {
    __close = function()
      local _ <close> = beating
    end,
  })
end

return records
