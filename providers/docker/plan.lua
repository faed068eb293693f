---What a sandbox's container is made from, as plain data.
local container = require "moonbox.container"
local errors = require "moonbox.errors"
local guest = require "moonbox.providers.docker.guest"
local json = require "moonbox.core.json"
local layout = require "moonbox.providers.docker.layout"
local tables = require "moonbox.tables"

local plan = {}

local HOSTNAME = "sandbox"
local MB, NANO = 1 << 20, 1e9
---The engine's runtime needs some threads to start each process that it is asked for.
local FEWEST_PIDS = 16

---What a container takes over from the first image in its line, through any snapshots.
---@class moonbox.docker.Facts
---@field user string
---@field env string[]
---@field origin string The image that `diff` compares with.
---@field touched string[] The top folders in which its image differs from that.

---@param image table What the engine says of it.
---@param origin string The image with its files that the container is made from.
---@return moonbox.docker.Facts
function plan.factsOf(image, origin)
  local config = image.Config or {}
  return {
    user = (config.User or "") ~= "" and config.User or "root",
    env = json.array(config.Env),
    origin = origin,
    touched = json.array(),
  }
end

---@param engine moonbox.docker.Engine
---@param id string
---@param spec moonbox.SandboxSpec
---@return table[] mounts
---@return string[] folders Those that the user gets.
local function mountsOf(engine, id, spec)
  local mounts, folders = {}, { "/workspace" }
  if spec.options.mounts or spec.options.volumes then
    mounts, folders = require("moonbox.providers.docker.mounts").of(engine, spec)
  end
  local state = {
    Type = "volume",
    Source = id .. ".state",
    Target = layout.STATE,
    VolumeOptions = { Labels = { ["moonbox.id"] = id } },
  }
  local trust = { Type = "tmpfs", Target = "/run/moonbox", TmpfsOptions = { Mode = tonumber("755", 8) } }
  return tables.joined(mounts, { guest.mount(true), state, trust }), folders
end

---@param options moonbox.Options
---@return boolean
local function writesToHost(options)
  for _, mount in ipairs(options.mounts or {}) do
    if mount.mode == "rw" then
      return true
    end
  end
  return false
end

---@param engine moonbox.docker.Engine
---@param options moonbox.docker.Options
---@param mounts table[]
---@return table
local function hostConfig(engine, options, mounts)
  if options.pids and options.pids < FEWEST_PIDS then
    errors.raise("invalid_options", ("on docker, pids must be at least %d"):format(FEWEST_PIDS))
  end
  -- Docker before 26 turns it off. Asking a kernel that lacks it would keep the container from starting.
  local hasIpv6 = engine.endpoint.isLocal and require("moonbox.core.fs").stat "/proc/sys/net/ipv6"
  return {
    Sysctls = hasIpv6 and not options.network and { ["net.ipv6.conf.all.disable_ipv6"] = "0" } or nil,
    Mounts = mounts,
    NetworkMode = options.network or "none",
    ExtraHosts = { HOSTNAME .. ":127.0.0.1" },
    -- For the tunnel. The guest gives them up before it starts anything.
    CapAdd = not options.network and { "NET_ADMIN", "NET_RAW" } or nil,
    CapDrop = writesToHost(options) and { "MKNOD", "FSETID", "SETFCAP" } or { "MKNOD" },
    SecurityOpt = { "no-new-privileges" },
    Init = false,
    Runtime = options.runtime,
    Memory = options.memory and options.memory * MB,
    MemorySwap = options.memory and options.memory * MB,
    NanoCpus = options.cpus and math.ceil(options.cpus * NANO),
    PidsLimit = options.pids,
  }
end

---@param spec moonbox.SandboxSpec
---@param facts moonbox.docker.Facts
---@param folders string[]
---@return string[]
local function commandOf(spec, facts, folders)
  local options = spec.options --[[@as moonbox.docker.Options]]
  local arguments = container.guestArguments(spec, {
    jobs = layout.JOBS,
    user = options.user or facts.user,
    folders = folders,
    refusesLookups = not options.network,
  })
  arguments[#arguments + 1] = "--lift=/workspace"
  arguments[#arguments + 1] = (options.memory or options.pids) and "--cgroup" or nil
  arguments[#arguments + 1] = writesToHost(options) and "--no-set-ids" or nil
  for _, variable in ipairs(facts.env) do
    if variable:find "^HOME=" then
      return arguments
    end
  end
  return tables.joined(arguments, { "--forget-home" }) -- the engine's guess, which is root's
end

---The labels of a new sandbox.
---@param id string
---@param spec moonbox.SandboxSpec
---@return table<string, string>
function plan.labels(id, spec)
  for name in pairs(spec.options.labels or {}) do
    if name:find "^moonbox%." then
      errors.raise(
        "invalid_options",
        ("the label %s is refused: names that start so are moonbox's own"):format(name)
      )
    end
  end
  local record = tables.copy(spec.record)
  record.settingUp = nil
  -- A snapshot's image has the labels of its sandbox, so none is left out.
  return tables.copy(spec.options.labels or {}, {
    ["moonbox.id"] = id,
    ["moonbox.session"] = spec.session or "",
    ["moonbox.record"] = spec.throwaway and "" or json.encode(record, { replaceInvalid = true }),
  })
end

---All but the image. Its label moonbox.shape differs wherever another container is needed.
---@param engine moonbox.docker.Engine
---@param id string
---@param spec moonbox.SandboxSpec
---@param facts moonbox.docker.Facts
---@param labels table<string, string>
---@return table
function plan.make(engine, id, spec, facts, labels)
  local mounts, folders = mountsOf(engine, id, spec)
  local made = {
    Entrypoint = { layout.GUEST },
    Cmd = commandOf(spec, facts, folders),
    Env = json.array(facts.env),
    User = "0:0",
    WorkingDir = "/",
    Hostname = HOSTNAME,
    StopSignal = "SIGTERM",
    Healthcheck = { Test = { "NONE" } }, -- it would run with the tunnel's capabilities
    HostConfig = hostConfig(engine, spec.options --[[@as moonbox.docker.Options]], mounts),
  }
  local shape = require("moonbox.core.system").sha256(require("moonbox.identity").canonical(made))
  made.Labels = tables.copy(labels, { ["moonbox.shape"] = shape, ["moonbox.facts"] = json.encode(facts) })
  return made
end

return plan
