---A sandbox that a client has made through the API, and the terms on which it has it.
local core = require "moonbox.core.task"
local fs = require "moonbox.core.fs"
local json = require "moonbox.core.json"
local lifecycle = require "moonbox.lifecycle"
local refusals = require "moonbox.serve.refusals"
local schema = require "moonbox.schema"
local state = require "moonbox.state"
local store = require "moonbox.store"
local system = require "moonbox.core.system"
local tables = require "moonbox.tables"
local tasks = require "moonbox.tasks"
local wire = require "moonbox.serve.wire"

---What is kept in the sandbox's folder.
---@class moonbox.serve.Terms
---@field template string The definition's name.
---@field snapshot? string What it was made from.
---@field token string
---@field startedAt integer
---@field endAt integer
---@field timeout integer Seconds, as last asked for.
---@field paused? boolean
---@field metadata? table<string, string>
---@field envs? table<string, string>
---@field autoPause? boolean
---@field autoPauseMemory? boolean
---@field autoResume? boolean
---@field idempotencyKey? string
---@field network? moonbox.serve.NetworkWish
---@field ceiling? moonbox.serve.HookPolicy

---@class moonbox.serve.Lease
---@field id string
---@field startedAt integer
---@field terms moonbox.serve.Terms
---@field definition moonbox.Definition
---@field folder string
---@field changing moonbox.Mutex Held to pause, resume, snapshot or end it, and to change its terms.
---@field requests table<moonbox.serve.Request, true> Those that work inside the sandbox now.
---@field attended table<integer, moonbox.serve.Process> By pid, while their Start is open.
---@field exits table A queue of the processes that have ended lately.
---@field watchers table<string, moonbox.serve.Watcher>
---@field samples table[]
---@field ended? boolean
---@field retryAt? integer Set while its expiry is under way, or has failed.
---@field private handle? moonbox.Sandbox
---@field private awake? boolean
local Lease = {}
Lease.__index = Lease

local FILE, DRAFT = "/serve.json", "/serve.draft"
local SYNC_DELAY_MS = 1000

local termsRule = wire.message({
  template = "string",
  token = schema.text,
  startedAt = "integer",
  endAt = "integer",
  timeout = "integer",
  metadata = schema.map "string",
  envs = schema.map "string",
  network = "table",
}, { "template", "token", "startedAt", "endAt", "timeout" })

---@param folder string
---@return moonbox.serve.Terms? # Nil for a sandbox that no client has had.
function Lease.readTerms(folder)
  local terms = state.read(folder .. FILE)
  if terms then
    schema.check(terms, termsRule, { subject = folder .. FILE })
  end
  return terms
end

---@param definition moonbox.Definition
---@param id string
---@param terms moonbox.serve.Terms
---@param handle? moonbox.Sandbox Of a sandbox that runs.
---@return moonbox.serve.Lease
function Lease.new(definition, id, terms, handle)
  if handle then
    handle._envs = terms.envs
  end
  return setmetatable({
    id = id,
    startedAt = terms.startedAt,
    terms = terms,
    definition = definition,
    folder = definition:_folderOf(id),
    changing = tasks.mutex(),
    requests = {},
    attended = {},
    exits = { first = 1, last = 0 },
    watchers = {},
    samples = {},
    handle = handle,
    awake = handle ~= nil,
  }, Lease)
end

---The file that the terms are first written to. Making a file is slow, so a spare has its own ready.
---@param folder string
---@return moonbox.core.Stream
function Lease.openDraft(folder)
  return fs.open(folder .. DRAFT, "a", state.PRIVATE_FILE)
end

---Whether the terms of a definition's sandboxes are in their records, where the server's replicas read
---and change them.
---@param definition moonbox.Definition
---@return boolean
function Lease.areShared(definition)
  return (definition.provider.records or {}).leased ~= nil
end

---@return boolean
function Lease:isShared()
  return Lease.areShared(self.definition)
end

---Takes over what another replica may have changed.
---@param record moonbox.Record
function Lease:takeNote(record)
  self.terms = record.lease.terms or self.terms
  self.awake = self.awake and not self.terms.paused
  if self.handle then
    self.handle._record = record
  end
end

---@private
---@param change fun(terms: moonbox.serve.Terms)
function Lease:amendShared(change)
  self:takeNote(require("moonbox.records").update(self.definition, self.id, function(record)
    local terms = record.lease.terms or tables.copy(self.terms)
    change(terms)
    record.lease =
      { server = record.lease.server, terms = terms, dueAt = not terms.paused and terms.endAt or nil }
  end) or error(Lease.missing(self.id)))
end

---Stores the terms of a new lease. Waiting for the disk would take longer than all the rest of a
---create, so that follows a moment later.
function Lease:sign()
  if self:isShared() then
    return self:amend(function() end)
  end
  local terms = self.terms --[[@as table]]
  terms.format = state.FORMAT
  do
    local draft <close> = Lease.openDraft(self.folder)
    draft:write(json.encode(terms))
  end
  fs.rename(self.folder .. DRAFT, self.folder .. FILE)
  tasks.spawn(function()
    core.sleep(SYNC_DELAY_MS)
    local file <close> = fs.open(self.folder .. FILE, "r")
    file:sync()
  end)
end

---Needs `changing`. A change that cannot be stored is not made.
---@param change fun(terms: moonbox.serve.Terms)
function Lease:amend(change)
  if self:isShared() then
    return self:amendShared(change)
  end
  local terms = tables.copy(self.terms)
  change(terms)
  state.write(self.folder .. FILE, terms)
  self.terms = terms
end

---False also once the sandbox has been removed behind the server's back.
---@return boolean
function Lease:exists()
  return not self.ended and store.isWhole(self.folder)
end

---@param id string
---@return moonbox.serve.Refusal
function Lease.missing(id)
  return refusals.new(404, ("the sandbox %s was not found"):format(id))
end

---Waits for `changing`, for a `<close>` variable.
---@return moonbox.Mutex
function Lease:hold()
  local mutex = self.changing:hold()
  if not self:exists() then
    local _ <close> = mutex
    error(Lease.missing(self.id))
  end
  return mutex
end

---The handle, which does not wake the sandbox.
---@return moonbox.Sandbox
function Lease:attach()
  if not self.handle then
    local found = lifecycle.find(self.definition, self.id)
    found._envs = self.terms.envs
    self.handle = self.handle or found
  end
  return self.handle
end

---@return moonbox.Sandbox
function Lease:wake()
  if not self.awake then
    lifecycle.wake(self:attach())
    self.awake = true
  end
  return self.handle
end

---The handle, where using it would start nothing.
---@return moonbox.Sandbox?
function Lease:connected()
  local link = self.handle and self.handle._link
  return link and link:isOpen() and self.handle or nil
end

---Ends what works inside the sandbox, and waits for that: one more call would wake it again.
---@param failure moonbox.serve.Refusal
function Lease:interrupt(failure)
  local stopping = {}
  for request in pairs(self.requests) do
    stopping[#stopping + 1] = request.task
  end
  for _, watcher in pairs(self.watchers) do
    stopping[#stopping + 1] = watcher.task
  end
  for _, task in ipairs(stopping) do
    task:cancel(failure)
  end
  for _, task in ipairs(stopping) do
    while not task.done do
      pcall(task.join, task)
    end
  end
end

---@return moonbox.serve.Refusal
function Lease.whilePaused()
  return refusals.gone "it is paused, and connecting resumes it"
end

---Needs `changing`.
---@param keepProcesses boolean
function Lease:pause(keepProcesses)
  local sandbox = self:attach()
  if keepProcesses then
    sandbox:_require("pause", "pausing with memory kept")
  end
  self:amend(function(terms)
    terms.paused = true
  end)
  local _ <close> = tasks.defer(function(failure)
    self.awake = false
    if failure then
      self:amend(function(terms)
        terms.paused = nil
      end)
    end
  end)
  self:interrupt(Lease.whilePaused())
  if keepProcesses then
    sandbox:pause()
  else
    sandbox:stop()
  end
end

---Needs `changing`. Resumes the sandbox if it is paused.
---@param seconds integer From now.
function Lease:renew(seconds)
  if self.terms.paused then
    self:wake():resume()
  end
  self:amend(function(terms)
    terms.paused, terms.timeout, terms.endAt = nil, seconds, system.time() + seconds * 1000
  end)
end

---Needs `changing`. After a failure, as of `onDestroy`, the sandbox is still there.
function Lease:destroy()
  self.ended = true
  local _ <close> = tasks.defer(function(failure)
    self.ended = not failure
  end)
  self:interrupt(refusals.gone "it was killed, or its timeout has passed")
  self:attach():destroy()
end

---Lets go of the sandbox, which goes on.
function Lease:release()
  if self.handle then
    self.handle:shutdown()
  end
end

return Lease
