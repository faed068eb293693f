---A handle on one sandbox. This file holds its life and its connection; the modules beside it add
---the other methods, and load when one is first used.
local errors = require "moonbox.errors"
local store = require "moonbox.store"
local tasks = require "moonbox.tasks"

---@class moonbox.Sandbox
---@field id string
---@field session? string
---@field workingDirectory string
---@field capabilities table<string, boolean>
---@field tools moonbox.Tools
---@field _home? string The home folder of its user, once that is known.
---@field _definition moonbox.Definition
---@field _folder string
---@field _record moonbox.Record
---@field _envs? table<string, string> Variables for every command of this handle.
---@field _instance moonbox.Instance
---@field _link? moonbox.Transport
---@field _emulation? moonbox.emulation.Link
---@field _keeper? moonbox.KeeperHandle
---@field _outpost? moonbox.KeeperHandle
---@field _neverStarts? boolean
---@field _networkIsStale? boolean|table The gateway has yet to hear from this handle.
---@field _networkTurn? moonbox.Mutex
---@field _stewardSeenAt? number
---@field _onlyObserves? boolean It runs no command, so its environment replaces no secret.
---@field _connecting moonbox.Mutex
---@field _resuming? boolean Its onResume is under way.
---@field _removing? moonbox.Mutex
---@field _lock? moonbox.core.Stream Held during set-up, and for the life of a throwaway.
---@field _claim? moonbox.Claim
---@field _isNew boolean Its set-up is under way.
---@field _throwaway? boolean
---@field _destroyed? boolean
---@field _release? fun() Set on a scoped sandbox.
local Sandbox = {}

local parts = {
  ["moonbox.sandbox.commands"] = { "run", "spawn", "process", "processes", "gitCheckout" },
  ["moonbox.sandbox.files"] = { "stat", "listDir", "makeDir", "rename", "removePath" },
  ["moonbox.sandbox.contents"] = { "readFile", "writeFile", "openFile" },
  ["moonbox.sandbox.access"] = { "setNetworkPolicy", "networkLog", "exposePort", "endpoint", "ports" },
  ["moonbox.sandbox.pause"] = { "pause", "resume" },
  ["moonbox.sandbox.snapshots"] = { "snapshot", "snapshots", "deleteSnapshot", "restore", "fork", "diff" },
}

---@type table<string, function>
local publicMethods = {}

---Code that comes from TypeScript calls methods with a dot, so each says when that has happened.
---@param key string
---@return function?
local function loadPublicMethod(key)
  for module, names in pairs(Sandbox[key] and {} or parts) do
    for _, name in ipairs(names) do
      if name == key then
        require(module)
      end
    end
  end
  local method = Sandbox[key]
  publicMethods[key] = method
    and function(self, ...)
      if type(self) ~= "table" or not self._definition then
        local message = ("%s is a method: write sandbox:%s, with a colon"):format(key, key)
        require("moonbox.diagnose").raiseAt({ subject = key }, message)
      end
      return method(self, ...)
    end
  return publicMethods[key]
end

---@param sandbox moonbox.Sandbox
---@param key string
function Sandbox.__index(sandbox, key)
  if key == "tools" then
    return require("moonbox.tools").bind(sandbox)
  elseif type(key) ~= "string" or key:sub(1, 1) == "_" then
    return Sandbox[key]
  end
  return publicMethods[key] or loadPublicMethod(key)
end

function Sandbox:__tostring()
  return "sandbox " .. self.id
end

---@param definition moonbox.Definition
---@param id string
---@param record moonbox.Record
---@param isNew? boolean
---@return moonbox.Sandbox
function Sandbox.new(definition, id, record, isNew)
  return setmetatable({
    id = id,
    session = record.session,
    capabilities = definition.provider.capabilities,
    _definition = definition,
    _folder = definition:_folderOf(id),
    _record = record,
    _isNew = isNew or false,
    _connecting = tasks.mutex(),
  }, Sandbox)
end

---Gets the provider's instance. False where the provider has none.
---@param lookup fun(id: string, spec: moonbox.SandboxSpec): moonbox.Instance?
---@return boolean
function Sandbox:_attach(lookup)
  local definition = self._definition
  local instance = lookup(self.id, {
    options = definition.options,
    directory = self._folder,
    networkPolicy = require("moonbox.network").inForce(definition, self._record.network),
    session = self.session,
    record = self._record,
    isOwn = self._record.scope == definition.scope,
    neverStarts = self._neverStarts,
    isResident = definition.isResident,
    throwaway = self._throwaway or false,
    resolvePath = function(path)
      return definition:resolvePath(path)
    end,
  })
  if not instance then
    return false
  end
  self.capabilities = require("moonbox.registry").checkInstance(definition, instance)
  if self._record.unenforced then
    self.capabilities.edgeEgressEnforcement = false
  end
  self._instance, self.workingDirectory = instance, instance.workingDirectory or "/workspace"
  return true
end

---@param name "bootstrap"|"onSession"|"onResume"|"onDestroy"
function Sandbox:_runHook(name)
  if self._definition.fields[name] then
    require("moonbox.sandbox.hooks").run(self, name)
  end
end

---The connection, made anew if need be. That starts a stopped sandbox.
---@return moonbox.Transport
---@return boolean? started
function Sandbox:_transport()
  if self._link and self._link:isOpen() then
    require("moonbox.network").connect(self)
    if self._stewardSeenAt then
      require("moonbox.calls").keepSteward(self, self._link)
    end
    return self._link
  end
  local watched = self._record.expiration and not (self._lock or self._destroyed)
  if watched then
    require("moonbox.expiry").admit(self)
  end
  if self._record.paused and not self._destroyed then
    self:resume()
  end
  if self._definition.fields.onResume and not self._isNew then
    return require("moonbox.sandbox.hooks").resuming(self, function()
      return self:_connect(watched)
    end)
  end
  return self:_connect(watched)
end

---@param watched? boolean It can expire.
---@return moonbox.Transport
---@return boolean? started
function Sandbox:_connect(watched)
  local link, started
  do
    local _ <close> = self._connecting:hold()
    if self._destroyed or not (self._lock or store.isWhole(self._folder)) then
      error(errors.gone(self.id))
    elseif not (self._link and self._link:isOpen()) then
      link, started = require("moonbox.transport").open(self)
      if self._record.calls or self._definition:_answersCalls() then
        require("moonbox.calls").connect(self, link)
      end
      self._link, self._networkIsStale = link, true
    end
  end
  require("moonbox.network").connect(self)
  if not link then -- another task has just connected
    return self._link
  end
  if self._record.options or next(self._definition.written) then
    require("moonbox.resources").review(self, started or self._isNew)
  end
  if started and watched then
    require("moonbox.expiry").post(self)
  end
  return link, started
end

---Changes the stored record, under its lock.
---@param change fun(record: moonbox.Record)
function Sandbox:_updateRecord(change)
  if self._lock then
    return change(self._record)
  end
  if self._definition.provider.records then
    self._record = require("moonbox.records").update(self._definition, self.id, change)
      or error(errors.gone(self.id))
    return
  end
  local _ <close> = store.lock(self._folder)
  local record = self:_currentRecord()
  change(record)
  store.write(self._folder, record)
end

---The record, with what other callers have changed.
---@return moonbox.Record
function Sandbox:_currentRecord()
  if not self._lock and self._definition.provider.records then
    self._record = require("moonbox.records").fetch(self._definition, self.id) or error(errors.gone(self.id))
  elseif not self._lock then
    self._record = store.read(self._folder) or error(errors.gone(self.id))
  end
  return self._record
end

---@param capability string
---@param feature string
function Sandbox:_require(capability, feature)
  if not self.capabilities[capability] then
    errors.unsupported(self._definition.providerName, capability, feature)
  end
end

---A function of the instance that a provider need not have.
---@param name string
---@return function
function Sandbox:_operation(name)
  return self._instance[name]
    or error(
      errors.new(
        "capability_unsupported",
        ("the provider %s has no %s"):format(self._definition.providerName, name)
      )
    )
end

---The absolute form of a path. A relative one starts at the working directory.
---@param path string
---@return string
function Sandbox:resolvePath(path)
  local schema = require "moonbox.schema"
  schema.check(path, schema.text, { subject = "the path" })
  return require("moonbox.paths").resolve(path, self.workingDirectory)
end

---@class moonbox.CapturedState
---@field backendName string
---@field id string
---@field session? string

---A JSON-safe table from which `def:resume` finds this sandbox.
---@return moonbox.CapturedState
function Sandbox:captureState()
  return { backendName = self._definition.options.backendName, id = self.id, session = self.session }
end

---The provider's own handle.
---@return any
function Sandbox:raw()
  self:_require("rawProviderHandle", "raw")
  return self._instance.raw and self._instance.raw() or self._instance
end

---Drops this handle's streams. The sandbox and its processes go on, and the next call reconnects.
function Sandbox:shutdown()
  if self._keeper and self._keeper.release then
    self._keeper.release()
  end
  if self._outpost then
    self._outpost.release()
    self._outpost = nil
  end
  if self._link then
    self._link:close()
    self._link = nil
  end
  if self._instance and self._instance.release then
    self._instance.release()
  end
end

---Ends every process and keeps the files. The next call starts the sandbox again.
function Sandbox:stop()
  if self._destroyed then
    return
  end
  self:_operation "stop"()
  self:shutdown()
end

---Removes the sandbox with all its files.
function Sandbox:destroy()
  if self._destroyed then
    return
  elseif self._isNew then
    errors.raise(
      "invalid_options",
      "a sandbox cannot be destroyed by its own onSession",
      "raise an error there instead"
    )
  end
  if self._lock or store.isWhole(self._folder) then
    self:_runHook "onDestroy"
  end
  self:_remove()
end

function Sandbox:_remove()
  self._removing = self._removing or tasks.mutex()
  local _ <close> = self._removing:hold()
  if self._destroyed then
    return
  end
  local lock = self._lock
  if (self._throwaway or not self.capabilities.journaledExec) and self._link and self._link:isOpen() then
    -- Its guest has no socket on which the provider could ask it to end.
    pcall(require("moonbox.transport").shutDown, self._link, 0)
  end
  self._lock = nil
  require("moonbox.removal").destroy(self._definition, self.id, lock)
  self._destroyed = true
  self:shutdown()
  if self._release then
    self._release()
  end
end

---Destroys a scoped sandbox, and shuts down the handle of any other.
function Sandbox:__close()
  if not self._release then
    return self:shutdown()
  end
  local _ <close> = tasks.defer(function()
    if not self._destroyed then -- its onDestroy failed
      self:_remove()
    end
  end)
  tasks.shielded(self.destroy, self)
end

return Sandbox
