---Saving a sandbox's files, going back to them, and copying the sandbox.
local errors = require "moonbox.errors"
local schema = require "moonbox.schema"
local shelf = require "moonbox.snapshots.shelf"
local snapshots = require "moonbox.snapshots"

---@class moonbox.Sandbox
local Sandbox = require "moonbox.sandbox"

---@param sandbox moonbox.Sandbox
---@param feature string
---@param name string
---@return function
local function operation(sandbox, feature, name)
  sandbox:_require("snapshots", feature)
  if sandbox._destroyed then
    error(errors.gone(sandbox.id))
  end
  return sandbox:_operation(name)
end

---@param sandbox moonbox.Sandbox
---@return moonbox.Transport? # The link to a guest that its provider has no way to reach.
local function privateLink(sandbox)
  local link = sandbox._link
  return sandbox._throwaway and sandbox._instance.connect and link and link:isOpen() and link or nil
end

---@param sandbox moonbox.Sandbox
---@param name? string
---@param use? fun(saved: moonbox.SavedFiles)
---@return moonbox.SavedFiles
local function take(sandbox, name, use)
  local save = operation(sandbox, use and "fork" or "snapshot", "snapshot")
  local definition, record = sandbox._definition, sandbox:_currentRecord()
  local folder = snapshots.folder(definition, snapshots.idFor(sandbox.id, name))
  local facts = {
    name = name,
    sandbox = sandbox.id,
    session = record.session,
    scope = record.scope,
    network = record.network,
  }
  return shelf.add(definition.provider, folder, facts, function(saved)
    local link = privateLink(sandbox)
    if not link then
      return save(saved)
    end
    return require "moonbox.snapshots.freeze"(link, function()
      return save(saved)
    end)
  end, use)
end

---Saves all of the sandbox's own files as they are at one moment. Its processes then go on. The
---snapshot lasts until it is deleted, also after the sandbox is gone.
---@param name? string
---@return moonbox.Snapshot
function Sandbox:snapshot(name)
  if name ~= nil then
    snapshots.checkName(name)
  end
  local ok, result = require("moonbox.tasks").try(take, self, name)
  if not ok and name and errors.is(result, "already_exists") then
    result.message = ('the sandbox already has a snapshot "%s"'):format(name)
    result.hint = "choose another name, or remove that one with `moonbox snapshot --rm`"
  end
  return ok and snapshots.describe(result) or error(result, 0)
end

---Its snapshots, oldest first.
---@return moonbox.Snapshot[]
function Sandbox:snapshots()
  return snapshots.list(self._definition, { sandbox = self.id })
end

---Can be repeated.
---@param snapshot string|moonbox.Snapshot A name, an id, or what `snapshot` returned.
function Sandbox:deleteSnapshot(snapshot)
  snapshots.delete(self._definition, snapshot, self.id)
end

---Ends the sandbox's processes and puts the snapshot's files in the place of its own.
---@param snapshot string|moonbox.Snapshot A name, an id, or what `snapshot` returned.
function Sandbox:restore(snapshot)
  local restore = operation(self, "restore", "restore")
  restore(snapshots.find(self._definition, snapshot, self.id))
  self:shutdown()
end

---A new sandbox with a copy of this one's files and its network policy, and none of its processes.
---@param name? string Its session's name.
---@return moonbox.Sandbox
function Sandbox:fork(name)
  operation(self, "fork", "snapshot")
  local definition, sessions = self._definition, require "moonbox.sessions"
  if name ~= nil then
    sessions.requireUnused(definition, name)
  end
  local fork
  take(self, nil, function(saved)
    local options = { saved = saved, ports = self._record.ports }
    fork = name and sessions.create(definition, name, options)
      or require("moonbox.creation").create(definition, options)
  end)
  return fork
end

---What has changed since a snapshot, or since the template. With `patch`, what has changed in the
---working directory, as text that `git apply` takes.
---@param snapshot? string|moonbox.Snapshot
---@param options? { patch?: boolean }
---@return moonbox.Change[]|string
function Sandbox:diff(snapshot, options)
  local diff = operation(self, "diff", "diff")
  if type(snapshot) == "table" and snapshot.id == nil and options == nil then
    snapshot, options = nil, snapshot --[[@as table]]
  end
  local patch = schema.options(options, { patch = "boolean" }, "sb:diff").patch
  local prefix, source
  if patch then
    prefix, source = require("moonbox.templates.workspace").placeInCheckout(self._definition)
  end
  return diff(snapshot ~= nil and snapshots.find(self._definition, snapshot, self.id) or nil, {
    patch = patch,
    prefix = prefix,
    source = source,
  })
end
