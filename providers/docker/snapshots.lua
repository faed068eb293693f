---Snapshots and templates, which are images on the engine.
local container = require "moonbox.container"
local containers = require "moonbox.providers.docker.containers"
local errors = require "moonbox.errors"
local images = require "moonbox.providers.docker.images"
local json = require "moonbox.core.json"
local plan = require "moonbox.providers.docker.plan"
local tables = require "moonbox.tables"

local snapshots = {}

local REPOSITORY = "moonbox-saved"
---Engines take 125 layers or so.
snapshots.MOST_LAYERS = 100

---Known before the image is, so that what a killed caller leaves can be found.
---@param saved moonbox.SavedFiles
---@return string
local function tagOf(saved)
  local machine = require("moonbox.core.fs").readFile "/etc/machine-id" or ""
  return saved.id .. "-" .. require("moonbox.core.system").sha256(machine .. saved.directory):sub(1, 12)
end

---The top folders that may differ from the container's origin.
---@param engine moonbox.docker.Engine
---@param found table
---@return string[]
local function touchedIn(engine, found)
  local touched, seen = json.array(containers.factsIn(found).touched), {}
  for _, top in ipairs(touched) do
    seen[top] = true
  end
  for _, change in ipairs(engine:call { path = "/containers/" .. found.Id .. "/changes" }) do
    local top = change.Path:match "^/[^/]*"
    touched[#touched + 1], seen[top] = not seen[top] and top or nil, true
  end
  return touched
end

---The container's files as an image of one layer.
---@param engine moonbox.docker.Engine
---@param found table
---@param tag? string
---@return string image
local function flatten(engine, found, tag)
  local path, runs = "/containers/" .. found.Id, found.State.Running and not found.State.Paused
  local id = found.Config.Labels["moonbox.id"]
  local _ <close> = require("moonbox.tasks").defer(function()
    if runs then
      containers.resume(engine, id)
    end
  end)
  if runs then
    engine:call { method = "POST", path = path .. "/pause", tolerate = { 409 } } -- it may have stopped since
  end
  return images.flatten(engine, found.Id, tag and REPOSITORY .. ":" .. tag, id)
end

---Saves the container's files as they are at one moment. Needs the lock.
---@param engine moonbox.docker.Engine
---@param found table
---@param tag? string
---@return string image
---@return moonbox.docker.Facts
function snapshots.commit(engine, found, tag)
  local isDeep = #assert(images.inspect(engine, found.Image)).RootFS.Layers >= snapshots.MOST_LAYERS
  -- The engine pauses the container, and lets it go on even if this caller is killed.
  local image = isDeep and flatten(engine, found, tag)
    or engine:call({
      path = "/commit",
      query = { container = found.Id, pause = true, repo = tag and REPOSITORY or "", tag = tag or "" },
      json = {},
      action = "cannot save the sandbox's files",
      idleTimeoutMs = 0,
    }).Id
  return image, tables.copy(containers.factsIn(found), { touched = touchedIn(engine, found) })
end

---Removes an image of moonbox's own that nothing names or uses any more.
---@param engine moonbox.docker.Engine
---@param image string
function snapshots.release(engine, image)
  local found = images.inspect(engine, image)
  if found and not (found.RepoTags or {})[1] and ((found.Config or {}).Labels or {})["moonbox.facts"] then
    engine:call { method = "DELETE", path = "/images/" .. image, tolerate = { 404, 409, 500 } }
  end
end

---@param engine moonbox.docker.Engine
---@param id string
---@param spec moonbox.SandboxSpec
---@param saved moonbox.SavedFiles
---@return { image: string, facts: moonbox.docker.Facts }
function snapshots.snapshot(engine, id, spec, saved)
  local _ <close> = container.lock(spec.directory)
  local image, facts = snapshots.commit(engine, containers.require(engine, id), tagOf(saved))
  return { image = image, facts = facts }
end

---@param engine moonbox.docker.Engine
---@param id string
---@param spec moonbox.SandboxSpec
---@param saved moonbox.SavedFiles
---@return { image: string, facts: moonbox.docker.Facts }
function snapshots.becomeTemplate(engine, id, spec, saved)
  local data = snapshots.snapshot(engine, id, spec, saved)
  data.facts.origin, data.facts.touched = data.image, json.array()
  return data
end

---@param engine moonbox.docker.Engine
---@param saved moonbox.SavedFiles
---@return string image
---@return moonbox.docker.Facts
function snapshots.open(engine, saved)
  if not images.inspect(engine, saved.data.image) then
    local lacking = ("the image of the %s %s"):format(saved.kind or "snapshot", saved.id)
    errors.raise(
      "not_found",
      ("the engine at %s lacks %s"):format(engine.endpoint.host, lacking),
      nil,
      "DAMAGED"
    )
  end
  return saved.data.image, saved.data.facts
end

---@param engine moonbox.docker.Engine
---@param id string
---@param spec moonbox.SandboxSpec
---@param saved moonbox.SavedFiles
function snapshots.restore(engine, id, spec, saved)
  local image, facts = snapshots.open(engine, saved)
  local _ <close> = container.lock(spec.directory)
  local found = containers.require(engine, id)
  containers.replace(engine, id, found, plan.make(engine, id, spec, facts, found.Config.Labels), image)
  container.release(spec.directory)
end

---In containerd's store, an image that was made from another does not keep that from a prune.
---@param engine moonbox.docker.Engine
---@param found table
---@return string image
local function originOf(engine, found)
  local origin = containers.factsIn(found).origin
  if not images.inspect(engine, origin) then
    errors.raise(
      "not_found",
      "cannot compare the sandbox's files: the image that they began as has been removed from the engine",
      "name a snapshot to compare with; `moonbox cp` gets the files themselves"
    )
  end
  return origin
end

---@param engine moonbox.docker.Engine
---@param id string
---@param spec moonbox.SandboxSpec
---@param saved? moonbox.SavedFiles
---@param options { patch?: boolean, prefix?: string, source?: string }
---@return moonbox.Change[]|string
function snapshots.diff(engine, id, spec, saved, options)
  local _ <close> = container.lock(spec.directory)
  local found = containers.require(engine, id)
  local before = saved and snapshots.open(engine, saved) or originOf(engine, found)
  local now, facts = snapshots.commit(engine, found)
  local _ <close> = require("moonbox.tasks").defer(function()
    snapshots.release(engine, now)
  end)
  local tops = tables.joined(facts.touched, saved and saved.data.facts.touched or {})
  local compare = require "moonbox.providers.docker.compare"
  return compare(engine, id, spec, { before = before, now = now, tops = tops }, options)
end

---Containers that were made from it keep its layers.
---@param engine moonbox.docker.Engine
---@param saved moonbox.SavedFiles
function snapshots.delete(engine, saved)
  local name = REPOSITORY .. ":" .. tagOf(saved)
  local found = images.inspect(engine, name)
  if found and not engine:remove("/images/" .. name) then
    -- Podman's force would remove those containers. Docker's takes only the name away.
    local isPodman = require("moonbox.providers.docker.guest").examine(engine):find "^Podman"
    engine:call {
      method = isPodman and "POST" or "DELETE",
      path = isPodman and "/v4.0.0/libpod/images/" .. found.Id .. "/untag" or "/images/" .. name,
      query = not isPodman and { force = true } or nil,
      tolerate = { 404, 409 },
    }
  end
end

return snapshots
