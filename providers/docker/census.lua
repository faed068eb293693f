---What the engine says of its sandboxes. Nothing here wakes one.
local containers = require "moonbox.providers.docker.containers"
local layout = require "moonbox.providers.docker.layout"
local records = require "moonbox.providers.docker.records"

local census = {}

local TAR_HEAD_SIZE, NOTE = 512, "<i8"

---@param status string
---@return string
local function stateOf(status)
  return (status == "running" or status == "paused") and status or "stopped"
end

---Two requests, however many there are.
---@param engine moonbox.docker.Engine
---@return string[] ids
---@return table learnt
function census.list(engine)
  local ids, learnt, texts = {}, {}, records.all(engine)
  for _, found in ipairs(engine:containers "moonbox.id") do
    local id = found.Labels["moonbox.id"]
    local name, text = (found.Names or {})[1], texts[id] or found.Labels[records.LABEL] or ""
    if (name == "/" .. id or name == "/" .. containers.nextName(id)) and text ~= "" and not learnt[id] then
      ids[#ids + 1] = id
      learnt[id] = { record = require("moonbox.core.json").decode(text), state = stateOf(found.State) }
    end
  end
  return ids, learnt
end

---@param engine moonbox.docker.Engine
---@param id string
---@return string
function census.state(engine, id)
  local found = containers.inspect(engine, id)
  return stateOf(found and found.State.Status or "")
end

---Nil while it runs. The guest notes when it became idle; see core/guest/activity.h.
---@param engine moonbox.docker.Engine
---@param id string
---@return integer?
function census.idleSince(engine, id)
  local found = containers.inspect(engine, id)
  if not found or stateOf(found.State.Status) ~= "stopped" then
    return nil
  end
  local tar = engine:send("bytes", {
    path = "/containers/" .. found.Id .. "/archive",
    query = { path = layout.JOBS .. "/activity" },
    tolerate = { 404, 409, 500 },
  }) or ""
  local parse = require("moonbox.timestamp").parse
  local created = parse(found.Created) or require("moonbox.core.system").time()
  local ended = math.max(parse(found.State.FinishedAt) or 0, created)
  local since = #tar >= TAR_HEAD_SIZE + NOTE:packsize() and NOTE:unpack(tar, TAR_HEAD_SIZE + 1) or 0
  return since >= created and math.min(since, ended) or ended
end

---@param engine moonbox.docker.Engine
---@param id string
function census.waitUntilStopped(engine, id)
  engine:call {
    method = "POST",
    path = "/containers/" .. id .. "/wait",
    tolerate = { 404 },
    repeatable = true,
    idleTimeoutMs = 0,
  }
end

return census
