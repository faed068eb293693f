---A backend's options as the settings from which Daytona creates a sandbox.
local duration = require "moonbox.duration"
local errors = require "moonbox.errors"
local schema = require "moonbox.schema"

local settings = {}

local MB_PER_GB, MINUTE_MS = 1024, 60000

---@type moonbox.Rule
local function wholeGigabytes(value)
  local fits = math.type(value) == "integer" and value > 0 and value % MB_PER_GB == 0
  return not fits and "a multiple of 1024, since Daytona counts in GB" or nil
end

---@type table<string, moonbox.Rule>
settings.rules = {
  snapshot = schema.text,
  cpus = schema.positive,
  memory = wholeGigabytes,
  disk = wholeGigabytes,
  ttl = duration.rule,
  publicPorts = "boolean",
}

---@param options table
local function check(options)
  if options.image and options.snapshot then
    errors.raise("invalid_options", "daytona takes an image or a snapshot, not both")
  elseif options.image and options.image:find "[%s%c\\]" then -- it goes into a Dockerfile
    errors.raise("invalid_options", ("%q is not the name of an image"):format(options.image))
  elseif not options.image and (options.cpus or options.memory or options.disk) then
    errors.raise(
      "invalid_options",
      "on daytona, cpus, memory and disk need an image",
      "a snapshot, and so the default, has its own"
    )
  end
end

---@param volumes? table[]
---@return table[]?
local function mountsOf(volumes)
  local mounts = {}
  for index, volume in ipairs(volumes or {}) do
    if volume.readOnly then
      errors.raise(
        "capability_unsupported",
        ("daytona cannot mount the volume %s read-only"):format(volume.name)
      )
    end
    mounts[index] = { volumeId = volume.name, mountPath = volume.mountPath }
  end
  return mounts[1] and mounts
end

---@param options table
---@param region? string Where the options name none.
---@return table
function settings.of(options, region)
  check(options)
  return {
    snapshot = options.snapshot,
    buildInfo = options.image and { dockerfileContent = ("FROM %s\n"):format(options.image) },
    cpu = options.cpus,
    memory = options.memory and options.memory // MB_PER_GB,
    disk = options.disk and options.disk // MB_PER_GB,
    target = options.region or region,
    volumes = mountsOf(options.volumes),
    public = options.publicPorts or false,
    autoStopInterval = options.idleTimeoutMs and math.max(math.ceil(options.idleTimeoutMs / MINUTE_MS), 1)
      or 0,
    autoDeleteInterval = -1,
    ttlMinutes = options.ttl and math.ceil(duration.parse(options.ttl) / MINUTE_MS),
  }
end

return settings
