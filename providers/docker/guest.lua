---Gets the guest to the engine, which may be on another machine. Each build of it has one volume,
---which every container mounts read-only.
local errors = require "moonbox.errors"
local layout = require "moonbox.providers.docker.layout"
local system = require "moonbox.core.system"

local guest = {}

local LARGEST_GUEST = 256 << 20

---@return string
local function program()
  local path = require("moonbox.host.guest").program
  return require("moonbox.core.fs").readFile(path, LARGEST_GUEST)
    or error(errors.new("unavailable", path .. " is missing", "install moonbox again"))
end

---@type string?
local volume

---@return string
function guest.volume()
  volume = volume or ("moonbox-guest-" .. system.sha256(program()):sub(1, 16))
  return volume
end

---@param readOnly boolean
---@return table
function guest.mount(readOnly)
  return {
    Type = "volume",
    Source = guest.volume(),
    Target = layout.DELIVERY,
    ReadOnly = readOnly,
    VolumeOptions = { NoCopy = true },
  }
end

---Raises if the engine cannot run the guest.
---@param engine moonbox.docker.Engine
---@return string
function guest.examine(engine)
  local version, own =
    engine:call { path = "/version", patienceMs = 0, timeoutMs = 10000 },
    require("moonbox.extension.archive").architecture
  if version.Os ~= "linux" or version.Arch ~= own then
    errors.raise(
      "provider_misconfigured",
      ("the engine at %s is %s/%s, and this moonbox has a guest for linux/%s"):format(
        engine.endpoint.host,
        version.Os,
        version.Arch,
        own
      )
    )
  end
  local name = ((version.Components or {})[1] or {}).Name or "Engine"
  return ("%s %s at %s"):format(name == "Engine" and "Docker" or name, version.Version, engine.endpoint.host)
end

---The link comes last, so that neither a racing caller nor one that is killed leaves half a program.
---@param engine moonbox.docker.Engine
---@param id string The sandbox that needs it.
---@param image string Any image.
function guest.install(engine, id, image)
  guest.examine(engine)
  local name = "guest-" .. system.randomHex(8)
  local carrier <close> =
    require("moonbox.providers.docker.containers").borrow(engine, id, image, { guest.mount(false) })
  engine:call {
    method = "PUT",
    path = "/containers/" .. carrier.id .. "/archive",
    query = { path = layout.DELIVERY },
    headers = { ["content-type"] = "application/x-tar" },
    body = require("moonbox.extension.archive").packProgram(name, program(), "moonbox-guest"),
    action = "cannot copy the guest to the engine",
  }
end

return guest
