---What a virtual sandbox is made of, as the arguments that machine.c takes.
local fs = require "moonbox.core.fs"
local guest = require "moonbox.host.guest"
local paths = require "moonbox.paths"
local tables = require "moonbox.tables"

local plan = {}

plan.ENVIRONMENT = { "PATH=/usr/local/bin:/usr/bin:/bin:/home/user/.local/bin", "LANG=C.UTF-8" }
plan.OWN_NAMES = { "workspace", "home", "tmp", "rest", "layers" }

local ZONE_FILES = "/usr/share/zoneinfo"

local defaultLimits = { memory = 2048, pids = 512, fileSize = 4096, outputSize = 256 }

---The folders that last, by their names in the sandbox's folder on the host.
local ownFolders = {
  { name = "workspace", path = "/workspace" },
  { name = "home", path = "/home/user" },
  { name = "tmp", path = "/tmp", mode = "1777" },
  { name = "rest", path = "/" },
}

---@param folder string
function plan.prepare(folder)
  for _, own in ipairs(ownFolders) do
    local path = folder .. "/" .. own.name
    local needsMode = own.mode and not fs.stat(path) -- a snapshot's folder keeps its own
    fs.makeDir(path)
    if needsMode then
      fs.setAttributes(path, { mode = tonumber(own.mode, 8) })
    end
  end
  fs.makeDir(guest.jobsFolder(folder), require("moonbox.state").PRIVATE_FOLDER)
end

---@param spec moonbox.SandboxSpec
---@return moonbox.FilePlace[]
function plan.places(spec)
  local overlays = spec.options.mounts and require("moonbox.providers.virtual.mounts").places(spec) or {}
  return tables.joined(ownFolders, overlays)
end

---@param options table
---@param name string
---@return integer
function plan.limit(options, name)
  return options[name] or defaultLimits[name]
end

---@param options table
---@return table<string, { limit: number, enforcedBy: string }>
function plan.describeLimits(options)
  local described = {}
  for name, means in pairs { memory = "watchdog", pids = "count", fileSize = "rlimit", outputSize = "count" } do
    described[name] = { limit = plan.limit(options, name), enforcedBy = means }
  end
  return described
end

---@param spec moonbox.SandboxSpec
---@param argv string[] The guest's own options, which it adds to.
---@return string[]
function plan.arguments(spec, argv)
  local folder, limits = fs.realPath(spec.directory) or spec.directory, plan.describeLimits(spec.options)
  ---@param ... string
  local function add(...)
    tables.append(argv, { ... })
  end
  argv[1] = paths.installed "moonbox-virtual"
  add("--jobs=" .. guest.jobsFolder(folder), "--mark=" .. guest.mark(folder))
  add(("--memory-bytes=%d"):format(limits.memory.limit << 20), "--most-processes=" .. limits.pids.limit)
  add("--", "fileBytes", ("%d"):format(limits.fileSize.limit << 20))
  for _, own in ipairs(ownFolders) do
    add("own", own.path, folder .. "/" .. own.name)
  end
  local zones = fs.realPath(ZONE_FILES)
  if zones then
    add("ro", ZONE_FILES, zones)
  end
  if spec.options.mounts or spec.options.volumes then
    require("moonbox.providers.virtual.mounts").addSteps(add, spec, folder)
  end
  return argv
end

return plan
