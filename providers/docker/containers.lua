---The life of a sandbox's container. It has the sandbox's id as its name.
local container = require "moonbox.container"
local errors = require "moonbox.errors"
local guest = require "moonbox.providers.docker.guest"
local json = require "moonbox.core.json"
local layout = require "moonbox.providers.docker.layout"
local plan = require "moonbox.providers.docker.plan"
local tables = require "moonbox.tables"
local tasks = require "moonbox.tasks"

local containers = {}

---The guest gives its processes 2 s of these.
local STOP_SECONDS = 4
local REMOVAL_PATIENCE_MS = 60000

---The name of a container that is about to take the place of the sandbox's.
---@param id string
---@return string
function containers.nextName(id)
  return id .. ".next"
end

---@param engine moonbox.docker.Engine
---@param name string
---@param id string
---@return table? # Nil also for a container of the user's, or one whose id merely starts so.
local function inspectOwn(engine, name, id)
  local found = engine:inspect("/containers/" .. name .. "/json")
  local isOwn = found
    and (found.Config.Labels or {})["moonbox.id"] == id
    and found.Name:gsub("^/", "") == name
  return isOwn and found or nil
end

---Completes a replacement whose caller was killed.
---@param engine moonbox.docker.Engine
---@param id string
---@return table? # What the engine says of the sandbox's container.
function containers.inspect(engine, id)
  local found = inspectOwn(engine, id, id)
  local waiting = not found and inspectOwn(engine, containers.nextName(id), id)
  if waiting then
    local path = "/containers/" .. waiting.Id .. "/rename"
    engine:call { method = "POST", path = path, query = { name = id }, tolerate = { 400, 404, 409, 500 } }
    return inspectOwn(engine, id, id)
  end
  return found
end

---@param engine moonbox.docker.Engine
---@param id string
---@return table
function containers.require(engine, id)
  return containers.inspect(engine, id)
    or error(
      errors.new("not_found", ("the container of the sandbox %s has been removed"):format(id), nil, "gone")
    )
end

---@param found table
---@return moonbox.docker.Facts
function containers.factsIn(found)
  return json.decode(found.Config.Labels["moonbox.facts"])
end

---@param engine moonbox.docker.Engine
---@param id string
---@return moonbox.docker.Facts?
function containers.factsOf(engine, id)
  local found = containers.inspect(engine, id)
  return found and containers.factsIn(found)
end

---Waits out another caller that removes it too.
---@param engine moonbox.docker.Engine
---@param containerId string
local function remove(engine, containerId)
  require("moonbox.api").poll(REMOVAL_PATIENCE_MS, "while a container is removed", function()
    return engine:remove("/containers/" .. containerId, { force = true, v = true })
  end)
end

---A container that never runs, through which to read or write files. It goes with the sandbox at the latest.
---@param engine moonbox.docker.Engine
---@param id string
---@param image string
---@param mounts? table[]
---@return { id: string } # For a `<close>` variable.
function containers.borrow(engine, id, image, mounts)
  local made = tasks.shielded(engine.call, engine, {
    path = "/containers/create",
    json = {
      Image = image,
      Entrypoint = { "/none" },
      Labels = { ["moonbox.id"] = id },
      HostConfig = { NetworkMode = "none", Mounts = mounts },
    },
  })
  local borrowed = tasks.defer(function()
    remove(engine, made.Id)
  end)
  borrowed.id = made.Id
  return borrowed
end

---An engine drops a limit that it cannot enforce, with a warning at most. A rootless Docker with no
---cgroups even keeps it among the container's settings.
---@param engine moonbox.docker.Engine
---@param containerId string
---@param asked table
---@return string? option
local function droppedLimit(engine, containerId, asked)
  local kept
  for option, key in pairs { memory = "Memory", cpus = "NanoCpus", pids = "PidsLimit" } do
    if asked[key] then
      kept = kept
        or engine:info().CgroupDriver ~= "none" and engine:call({
          path = "/containers/" .. containerId .. "/json",
        }).HostConfig
        or {}
      if (kept[key] or 0) <= 0 then
        return option
      end
    end
  end
end

---@param engine moonbox.docker.Engine
---@param id string
---@param name string
---@param planned table
---@param image string
---@return string containerId
local function make(engine, id, name, planned, image)
  if not engine:inspect("/volumes/" .. guest.volume()) then
    guest.install(engine, id, image)
  end
  local made, failure = tasks.shielded(engine.call, engine, {
    path = "/containers/create",
    query = { name = name },
    json = tables.copy(planned, { Image = image }),
    action = "cannot create the container",
    tolerate = { 409 },
  })
  if not made then
    errors.raise("unavailable", failure.message)
  end
  local _ <close> = tasks.defer(function(refusal)
    if refusal then
      remove(engine, made.Id)
    end
  end)
  local dropped = droppedLimit(engine, made.Id, planned.HostConfig)
  if dropped then
    errors.raise(
      "capability_unsupported",
      ("the engine at %s cannot enforce the option %s"):format(engine.endpoint.host, dropped),
      (made.Warnings or {})[1]
        or "it needs that cgroup controller; a rootless one needs cgroup v2 and systemd"
    )
  end
  require("moonbox.providers.docker.mounts").verify(engine, made.Id, planned.HostConfig.Mounts)
  return made.Id
end

---@param engine moonbox.docker.Engine
---@param id string
---@param spec moonbox.SandboxSpec
---@return moonbox.docker.Facts
function containers.create(engine, id, spec)
  local image, facts
  if spec.snapshot then
    image, facts = require("moonbox.providers.docker.snapshots").open(engine, spec.snapshot)
  else
    local images = require "moonbox.providers.docker.images"
    local named = images.obtain(engine, spec.options.image)
    image = images.withoutVolumes(engine, id, named)
    facts = plan.factsOf(named, image)
  end
  make(engine, id, id, plan.make(engine, id, spec, facts, plan.labels(id, spec)), image)
  return facts
end

---Needs the lock. The old container goes only once the new one is there.
---@param engine moonbox.docker.Engine
---@param id string
---@param old table
---@param planned table
---@param image string
function containers.replace(engine, id, old, planned, image)
  local leftover = inspectOwn(engine, containers.nextName(id), id)
  if leftover then
    remove(engine, leftover.Id)
  end
  make(engine, id, containers.nextName(id), planned, image)
  tasks.shielded(function()
    remove(engine, old.Id)
    containers.require(engine, id)
    require("moonbox.providers.docker.snapshots").release(engine, old.Image)
  end)
end

---Limits and mounts are fixed when a container is made, so a change moves its files to another.
---@param engine moonbox.docker.Engine
---@param id string
---@param spec moonbox.SandboxSpec
---@param found table
---@return table found
local function reshape(engine, id, spec, found)
  local labels = found.Config.Labels
  local planned = plan.make(engine, id, spec, containers.factsIn(found), labels)
  if planned.Labels["moonbox.shape"] == labels["moonbox.shape"] then
    return found
  end
  local snapshots = require "moonbox.providers.docker.snapshots"
  local image, facts = snapshots.commit(engine, found)
  local _ <close> = tasks.defer(function()
    snapshots.release(engine, image)
  end)
  planned.Labels["moonbox.facts"] = json.encode(facts)
  containers.replace(engine, id, found, planned, image)
  return containers.require(engine, id)
end

---@param engine moonbox.docker.Engine
---@param id string
---@param found table
---@return boolean started False where another machine's caller has.
local function start(engine, id, found)
  local request = {
    method = "POST",
    path = "/containers/" .. found.Id .. "/start",
    action = "cannot start the container",
    tolerate = { 304 },
  }
  local ok, result = pcall(engine.call, engine, request)
  if not ok and errors.is(result) and result.message:find(layout.GUEST, 1, true) then
    guest.install(engine, id, found.Image) -- its volume was made, and never filled
    ok, result = true, engine:call(request)
  end
  return (ok or error(result, 0)) and result ~= nil
end

---Needs the lock.
---@param engine moonbox.docker.Engine
---@param id string
---@param spec moonbox.SandboxSpec
---@param isFresh? boolean
---@return string containerId
---@return string life
---@return boolean started
function containers.wake(engine, id, spec, isFresh)
  local found, started = containers.require(engine, id), false
  if found.State.Paused then
    containers.resume(engine, id)
  elseif not found.State.Running then
    started = start(engine, id, isFresh and found or reshape(engine, id, spec, found))
    found = containers.require(engine, id)
  end
  return found.Id, found.Id .. found.State.StartedAt, started
end

---@param engine moonbox.docker.Engine
---@param id string
---@return moonbox.Error? # Nil where the guest still runs.
function containers.explain(engine, id)
  local path = "/containers/" .. id
  pcall(engine.call, engine, { method = "POST", path = path .. "/wait", idleTimeoutMs = 2000 })
  local state = containers.require(engine, id).State
  if state.Running then
    return nil
  end
  local query = { stderr = true, tail = 1 }
  local log = engine:send("bytes", { path = path .. "/logs", query = query, tolerate = { 500, 501 } })
  local output = require("moonbox.providers.docker.exec").output()
  output:unwrap(log or "")
  local cause = state.OOMKilled and "it ran out of memory"
    or output.said:match "%C+"
    or ("its first process ended with status %d"):format(state.ExitCode)
  return errors.new("unavailable", "cannot start the sandbox: " .. cause)
end

---@param engine moonbox.docker.Engine
---@param id string
function containers.resume(engine, id)
  local found = containers.inspect(engine, id)
  if found and found.State.Paused then
    local path = "/containers/" .. found.Id .. "/unpause"
    local _, outcome = engine:call { method = "POST", path = path, tolerate = { 409, 500 } }
    if outcome.message and containers.require(engine, id).State.Paused then
      error(outcome)
    end
  end
end

---@param engine moonbox.docker.Engine
---@param id string
---@param spec moonbox.SandboxSpec
function containers.pause(engine, id, spec)
  local _ <close> = container.lock(spec.directory)
  local found = containers.require(engine, id)
  if found.State.Running and not found.State.Paused then
    engine:call {
      method = "POST",
      path = "/containers/" .. found.Id .. "/pause",
      action = "cannot pause the sandbox",
    }
  end
end

---@param engine moonbox.docker.Engine
---@param id string
---@param spec moonbox.SandboxSpec
function containers.stop(engine, id, spec)
  local found = containers.inspect(engine, id)
  if not found then
    return
  end
  local _ <close> = container.lock(spec.directory)
  if found.State.Paused then
    containers.resume(engine, id)
  end
  local _ <close> = tasks.defer(function()
    container.release(spec.directory)
  end)
  engine:call {
    method = "POST",
    path = "/containers/" .. found.Id .. "/stop",
    query = { t = STOP_SECONDS },
    action = "cannot stop the sandbox",
    tolerate = { 304, 404 },
    repeatable = true,
  }
end

---@param engine moonbox.docker.Engine
---@param id string
---@return table
function containers.describe(engine, id)
  local found = containers.require(engine, id)
  return { engine = engine.endpoint.host, container = found.Id }
end

---The record goes last, so that a container is never without its mark of an unfinished set-up.
---@param engine moonbox.docker.Engine
---@param id string
---@param folder string
function containers.destroy(engine, id, folder)
  local images, volumes = {}, {}
  for _, found in ipairs(engine:containers("moonbox.id=" .. id)) do
    local isBorrowed = (found.Command or ""):find "^/none" ~= nil
    local name = ((found.Names or {})[1] or ""):gsub("^/", "")
    if isBorrowed or name == id or name == containers.nextName(id) then -- not one that the user ran from a snapshot
      remove(engine, found.Id)
      images[found.ImageID] = true
      for _, mount in ipairs(found.Mounts or {}) do -- Podman does not label the volumes that it makes for these
        volumes[#volumes + 1] = (mount.Name or ""):find(id .. ".", 1, true) == 1 and mount or nil
      end
    end
  end
  container.release(folder)
  for _, volume in ipairs(tables.joined(volumes, engine:volumes("moonbox.id=" .. id))) do
    engine:remove("/volumes/" .. volume.Name)
  end
  for image in pairs(images) do
    require("moonbox.providers.docker.snapshots").release(engine, image)
  end
end

return containers
