---Snapshots of a sandbox whose files are folders of this host.
---
---Beside those it has `history`: `origin` is the stored tree of its template, `index` says which of
---its files are known to be stored, and `recent` is a link to the snapshot that stores them.
local errors = require "moonbox.errors"
local exchange = require "moonbox.snapshots.exchange"
local fs = require "moonbox.core.fs"
local guest = require "moonbox.host.guest"
local state = require "moonbox.state"
local store = require "moonbox.store"
local tables = require "moonbox.tables"
local tasks = require "moonbox.tasks"
local trees = require "moonbox.snapshots.trees"

local folders = {}

---What a provider says of the files of its sandboxes.
---@class moonbox.OwnFiles
---@field names string[] The entries of a sandbox's folder that hold them.
---@field places fun(spec: moonbox.SandboxSpec): moonbox.FilePlace[] The working directory's is first.
---@field afterStop? fun(folder: string)

---@class moonbox.FilePlace
---@field name string A path in the sandbox's folder.
---@field path string Where the sandbox sees it.
---@field lowers? string[] For an overlay, the folders below it, the top one first.

---@param path string
---@return string|false
local function ifPresent(path)
  return fs.stat(path) and path or false
end

---@param own moonbox.OwnFiles
---@return string[]
local function withHistory(own)
  return tables.joined({ "history" }, own.names)
end

---@param folder string
---@return true?
local function rightsFor(folder)
  return fs.stat(folder .. "/overlays") and true
end

---Keeps others from starting, stopping, restoring or removing the sandbox.
---@param folder string
---@return moonbox.core.Stream
local function lock(folder)
  return state.lock(guest.jobsFolder(folder), "another caller that saves or restores the sandbox")
    or error(errors.new("not_found", ("the sandbox in %s has been destroyed"):format(folder)))
end

---Calls `body` while nothing can change the sandbox's files. A stopped sandbox stays stopped.
---@generic T
---@param spec moonbox.SandboxSpec
---@param body fun(): T
---@return T
local function whileStill(spec, body)
  local _ <close> = lock(spec.directory)
  exchange.complete(spec.directory)
  exchange.clear(spec.directory)
  local link <close> = guest.reach(spec.directory, spec.options.startupTimeoutMs)
  if link then
    return (require "moonbox.snapshots.freeze"(link, body))
  end
  return (body())
end

---Runs a job that reads the sandbox's files.
---@param folder string
---@param job moonbox.TreeJob
---@param names string[]
---@return string
local function scan(folder, job, names)
  job[3], job.rights = folder, rightsFor(folder)
  tables.append(job, names)
  table.insert(job.options, { "index", folder .. "/history/index" })
  local ok, result = pcall(trees.run, job)
  if not ok and trees.reasonOf(result) == "DAMAGED" and ifPresent(folder .. "/history/index") then
    fs.remove(folder .. "/history/index") -- it only saves time, and may be what is damaged
    return trees.run(job)
  end
  return ok and result or error(result, 0)
end

---@param folder string
---@param own moonbox.OwnFiles
---@param saved moonbox.SavedFiles
---@param origin string|false
---@return { weight: integer }
local function save(folder, own, saved, origin)
  local history = folder .. "/history"
  local _, weight = trees.summary(scan(folder, {
    "save",
    saved.directory,
    output = saved.directory,
    purpose = "cannot save the sandbox's files",
    options = {
      { "share", history .. "/recent" },
      { "share", history .. "/origin" },
      { "clone", origin },
      { "clone-to", saved.directory .. "/origin" },
    },
  }, own.names))
  local pin = (fs.stat(folder .. store.IMAGE_PIN) or {}).target
  if rightsFor(folder) then
    fs.makeDir(saved.directory .. "/overlays")
  end
  if pin then -- keeps the image's layers from being collected
    fs.symlink(pin, saved.directory .. store.IMAGE_PIN)
  end
  return { weight = weight }
end

---@param history string
---@param name string
---@param make fun(from: string, to: string)
---@param from string
local function replaceLink(history, name, make, from)
  fs.makeDir(history, state.PRIVATE_FOLDER)
  fs.remove(history .. "/next")
  make(from, history .. "/next")
  fs.rename(history .. "/next", history .. "/" .. name)
end

---@param spec moonbox.SandboxSpec
---@param own moonbox.OwnFiles
---@param saved moonbox.SavedFiles
---@return any data
function folders.snapshot(spec, own, saved)
  local history = spec.directory .. "/history"
  local data = whileStill(spec, function()
    local stored = save(spec.directory, own, saved, ifPresent(history .. "/origin"))
    if not saved.temporary then
      replaceLink(history, "recent", fs.symlink, saved.directory)
      replaceLink(history, "index", fs.link, saved.directory .. "/manifest")
    end
    return stored
  end)
  if not saved.temporary then -- the sandbox goes on meanwhile
    trees.run { "sync", saved.directory, purpose = "cannot save the sandbox's files", rights = false }
  end
  return data
end

---Makes the saved files, and their history, in a new folder.
---@param saved moonbox.SavedFiles
---@param folder string
---@param options? { background?: boolean, owner?: string }
function folders.unpack(saved, folder, options)
  options = options or {}
  local history = folder .. "/history"
  trees.run {
    "unpack",
    saved.directory,
    folder,
    output = folder,
    purpose = "cannot copy the " .. (saved.kind or "snapshot"),
    rights = rightsFor(saved.directory),
    options = {
      { "index", history .. "/index" },
      { "clone", saved.kind and saved.directory or ifPresent(saved.directory .. "/origin") },
      { "clone-to", history .. "/origin" },
      { "owner", options.owner or false },
      options.background and { "background" } or nil,
    },
  }
  if not saved.kind then
    fs.symlink(saved.directory, history .. "/recent")
  end
end

---Gives a sandbox that is being made its first files.
---@param spec moonbox.SandboxSpec
---@param prepare fun(folder: string, spec: moonbox.SandboxSpec) Makes what is still missing.
function folders.fill(spec, prepare)
  local folder, saved = spec.directory, spec.snapshot --[[@as moonbox.SavedFiles]]
  local incoming = folder .. "/incoming"
  if saved.kind == "workspace" then
    prepare(folder, spec)
    local empty = assert(fs.stat(folder .. "/workspace"))
    folders.unpack(saved, incoming, { owner = empty.uid .. ":" .. empty.gid })
  elseif not (saved.kind == "template" and require("moonbox.templates.spares").take(saved, incoming)) then
    folders.unpack(saved, incoming)
  end
  exchange.move(incoming, folder)
  fs.remove(incoming)
  prepare(folder, spec)
  if saved.kind == "template" then
    require("moonbox.templates.spares").order(saved)
  end
end

---Saves a sandbox that has served its purpose as a template, and makes its files the first spare.
---@param spec moonbox.SandboxSpec
---@param own moonbox.OwnFiles
---@param saved moonbox.SavedFiles
---@return any data
function folders.becomeTemplate(spec, own, saved)
  local folder = spec.directory
  local data = save(folder, own, saved, false)
  local history = folder .. "/history"
  fs.remove(history)
  fs.makeDir(history .. "/origin", state.PRIVATE_FOLDER)
  for _, name in ipairs(fs.list(saved.directory) or {}) do
    if name ~= "overlays" then
      fs.link(saved.directory .. "/" .. name, history .. "/origin/" .. name)
    end
  end
  fs.link(saved.directory .. "/manifest", history .. "/index")
  local spare = require("moonbox.templates.spares").path(saved)
  fs.makeDir(spare, state.PRIVATE_FOLDER)
  exchange.move(folder, spare, withHistory(own))
  return data
end

---The sandbox goes on untouched until the snapshot's files are ready beside its own.
---@param spec moonbox.SandboxSpec
---@param own moonbox.OwnFiles
---@param saved moonbox.SavedFiles
function folders.restore(spec, own, saved)
  local folder = spec.directory
  local _ <close> = lock(folder)
  exchange.complete(folder)
  local _ <close> = tasks.defer(function()
    exchange.clear(folder)
  end)
  folders.unpack(saved, exchange.begin(folder, withHistory(own)))
  tasks.shielded(function()
    guest.halt(folder, 0)
    if own.afterStop then
      own.afterStop(folder)
    end
    exchange.commit(folder)
  end)
end

---@param spec moonbox.SandboxSpec
---@param own moonbox.OwnFiles
---@param saved? moonbox.SavedFiles Default: its template.
---@param options { patch?: boolean, prefix?: string, source?: string }
---@return moonbox.Change[]|string
function folders.diff(spec, own, saved, options)
  local folder, places, changes = spec.directory, own.places(spec), require "moonbox.snapshots.changes"
  ---@param verb string
  ---@param names string[]
  ---@param jobOptions table
  ---@return string
  local function compare(verb, names, jobOptions)
    local base = saved and saved.directory or ifPresent(folder .. "/history/origin") or ""
    return scan(
      folder,
      { verb, base, purpose = "cannot compare the sandbox's files", options = jobOptions },
      names
    )
  end
  if not options.patch then
    local records = whileStill(spec, function()
      return compare("compare", own.names, {})
    end)
    local list, unsure = changes.list(records, places)
    if unsure then -- an image's folders may belong to subordinate ids
      list = require("moonbox.host.rights").call("moonbox.snapshots.changes", "list", records, places)
    end
    return changes.withoutMountPoints(list, spec.options)
  end
  local top, layers = places[1], {}
  for _, place in ipairs(places) do
    if place.lowers and place.path == top.path then
      top, layers = place, { { "upper", place.name }, { "lower", place.lowers[1] } }
    elseif place.lowers and require("moonbox.paths").isInside(place.path, top.path) then
      require("moonbox.messages").say("the patch leaves out the overlay mount at " .. place.path)
    end
  end
  layers[#layers + 1] = { "host", options.source or false }
  local records = whileStill(spec, function()
    return compare("patch", { top.name:match "[^/]*" }, layers)
  end)
  return changes.patch(records, options.prefix or "")
end

return folders
