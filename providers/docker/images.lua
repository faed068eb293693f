---Finds images on the engine, and has it pull those that it lacks.
local errors = require "moonbox.errors"
local json = require "moonbox.core.json"
local references = require "moonbox.images.reference"

local images = {}

local PLAIN_REPOSITORY = "moonbox-plain"

---@param registry string
---@return string? # The header that gives the engine what `docker login` has stored.
local function login(registry)
  local base64 = require "moonbox.extension.base64"
  local found = require("moonbox.images.credentials").find(registry)
  local user, password = (found.basic and base64.decode(found.basic) or ""):match "^([^:]*):(.*)$"
  if not (user or found.refreshToken) then
    return nil
  end
  local text = json.encode {
    username = user,
    password = password,
    identitytoken = found.refreshToken,
    serveraddress = references.loginName(registry),
  }
  return base64.encodeUrl(text)
end

---@param reference moonbox.ImageReference
---@param words string
---@return moonbox.Error
local function failureOf(reference, words)
  local message, lower = ("cannot pull %s: %s"):format(reference.full, words), words:lower()
  if lower:find "unauthorized" or lower:find "denied" or lower:find "basic auth" then
    return errors.new(
      "authentication",
      message,
      "check the name, or run `docker login " .. reference.registry .. "`"
    )
  end
  return errors.new(
    (lower:find "not found" or lower:find "unknown") and "not_found" or "unavailable",
    message
  )
end

---The engine answers 200 at once, so a failure may also come as a line of its report.
---@param engine moonbox.docker.Engine
---@param reference moonbox.ImageReference
local function pull(engine, reference)
  local progress <close> = require("moonbox.images.progress").start("pulling " .. reference.full)
  local ok, result = pcall(engine.send, engine, "open", {
    method = "POST",
    path = "/images/create",
    query = { fromImage = reference.registry .. "/" .. reference.repository, tag = reference.version },
    headers = { ["x-registry-auth"] = login(reference.registry) },
    idleTimeoutMs = 0,
  })
  if not ok then
    error(
      result.status and failureOf(reference, result.message:match ": (.*)" or result.message) or result,
      0
    )
  end
  local response <close> = result
  local sizes, arrived = {}, {}
  for line in require("moonbox.api").lines(response) do
    local event = line:find "%S" and json.decode(line) or {}
    local detail = type(event.progressDetail) == "table" and event.progressDetail or {}
    if type(event.error) == "string" or type(event.errorDetail) == "table" then
      error(failureOf(reference, event.error or event.errorDetail.message))
    elseif event.status == "Downloading" and (detail.total or 0) > 0 and not sizes[event.id] then
      sizes[event.id], arrived[event.id] = detail.total, 0
      progress:expect(detail.total)
    end
    local now = event.status == "Downloading" and detail.current
      or event.status == "Download complete" and sizes[event.id]
    if now and arrived[event.id] then
      progress:add(now - arrived[event.id])
      arrived[event.id] = now
    end
  end
end

---@param engine moonbox.docker.Engine
---@param name string
---@return table? # What the engine says of it.
function images.inspect(engine, name)
  return engine:inspect("/images/" .. name .. "/json")
end

---@param engine moonbox.docker.Engine
---@param name string
---@return table # What the engine says of it.
function images.obtain(engine, name)
  if name == "host" or name:find "^oci:" or name:find "^tar:" then
    errors.raise(
      "capability_unsupported",
      ("the provider docker cannot use the image %q"):format(name),
      "name an image that the engine has or can pull; `docker load` and `docker import` take files"
    )
  end
  local reference = references.parse(name)
  local image = images.inspect(engine, name)
  if not image then
    pull(engine, reference)
    image = images.inspect(engine, name) or error(failureOf(reference, "the engine's report ended early"))
  end
  return image
end

---A container's files as an image of one layer, with none of its settings.
---@param engine moonbox.docker.Engine
---@param containerId string
---@param name? string
---@param owner? string The sandbox whose files these are.
---@return string image
function images.flatten(engine, containerId, name, owner)
  local tar <close> = engine:send("open", { path = "/containers/" .. containerId .. "/export" })
  local labels = "LABEL moonbox.facts=flat" .. (owner and " moonbox.id=" .. owner or "")
  local report = require("moonbox.http").request(require("moonbox.tables").copy(engine.endpoint.transport, {
    url = engine.endpoint.url .. "/images/create",
    query = { fromSrc = "-", repo = name, changes = labels },
    body = tar,
    idleTimeoutMs = 0,
  }))
  return report.body:match '"status":%s*"(sha256:%x+)"'
    or report.body:match '"status":%s*"(%x+)"'
    or error(errors.new("io_failed", "cannot save the container's files: " .. report.body:sub(-300)))
end

---An engine leaves what lies in a VOLUME out of all that it saves, and cannot take the declaration
---off an image. So such an image is copied, once, into one that has only its files.
---@param engine moonbox.docker.Engine
---@param id string The sandbox that needs it.
---@param image table What the engine says of it.
---@return string image
function images.withoutVolumes(engine, id, image)
  if not next((image.Config or {}).Volumes or {}) then
    return image.Id
  end
  local name = PLAIN_REPOSITORY .. ":" .. image.Id:match "%x+$"
  local copy = images.inspect(engine, name)
  if copy then
    return copy.Id
  end
  require("moonbox.messages").say "copying the image once, so that snapshots can hold its VOLUME"
  local source <close> = require("moonbox.providers.docker.containers").borrow(engine, id, image.Id)
  return images.flatten(engine, source.id, name)
end

return images
