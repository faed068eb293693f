---Keeps each sandbox's record with the engine, for callers on other machines. Labels cannot change,
---so each version is the label of an empty volume of its own. Only one caller can make a name.
local errors = require "moonbox.errors"
local json = require "moonbox.core.json"
local store = require "moonbox.store"

local records = {}

records.LABEL = "moonbox.record"

---@class moonbox.docker.RecordVersion
---@field name string
---@field number integer
---@field labels table<string, string>

---@param volumes table[]
---@return table<string, moonbox.docker.RecordVersion[]> # By sandbox, the newest first.
local function versionsIn(volumes)
  local found = {}
  for _, volume in ipairs(volumes) do
    local id, number = volume.Name:match "^([^.]+)%.record%.(%d+)$"
    if id and (volume.Labels or {})[records.LABEL] then
      found[id] = found[id] or {}
      table.insert(found[id], { name = volume.Name, number = tonumber(number), labels = volume.Labels })
    end
  end
  for _, versions in pairs(found) do
    table.sort(versions, function(a, b)
      return a.number > b.number
    end)
  end
  return found
end

---@param engine moonbox.docker.Engine
---@param id string
---@return moonbox.docker.RecordVersion[]
local function versionsOf(engine, id)
  return versionsIn(engine:volumes("moonbox.id=" .. id))[id] or {}
end

---The policy that a container was made with may have been tightened since, as by onSession.
---@param found table
---@return moonbox.Record
local function firstRecord(found)
  local record = json.decode(found.Config.Labels[records.LABEL])
  if found.HostConfig.NetworkMode == "none" then
    record.network.policy, record.network.source = "deny-all", "a pruned record"
    require("moonbox.messages").say(
      "the sandbox's network policy was pruned with the engine's volumes, so it has no network",
      "`moonbox net set` gives it one"
    )
  end
  return record
end

---Where the volumes were pruned, this machine's copy serves, or else the record that the container
---was made with. Neither is marked as being set up, so a prune costs no files.
---@param engine moonbox.docker.Engine
---@param id string
---@param folder string
---@return moonbox.Record?, integer?
function records.load(engine, id, folder)
  local newest = versionsOf(engine, id)[1]
  local found = not newest and require("moonbox.providers.docker.containers").inspect(engine, id)
  -- A listing is not of one moment, so it can miss both a version and the one that replaces it.
  newest = newest or found and versionsOf(engine, id)[1]
  if newest then
    return json.decode(newest.labels[records.LABEL]), newest.number
  elseif not found or (found.Config.Labels[records.LABEL] or "") == "" then
    return nil
  end
  return errors.orNil(store.read, folder) or firstRecord(found), 0
end

---@param engine moonbox.docker.Engine
---@param id string
---@param folder string
---@param record moonbox.Record As it has just been stored.
local function announcePolicy(engine, id, folder, record)
  local copy = errors.orNil(store.read, folder)
  if not copy or (copy.network or {}).revision == (record.network or {}).revision then
    return
  end
  require("moonbox.container.network").dismissOthers(folder, function()
    local containers = require "moonbox.providers.docker.containers"
    local found = containers.inspect(engine, id)
    if found and found.State.Paused then
      containers.resume(engine, id)
    end
    return found
        and (found.State.Running or found.State.Paused)
        and {
          module = "moonbox.providers.docker.exec",
          target = { endpoint = engine.endpoint, container = found.Id },
          socket = require("moonbox.container").GUEST_SOCKET,
        }
      or nil
  end)
end

---@param engine moonbox.docker.Engine
---@param id string
---@param folder string
---@param record moonbox.Record
---@param version? integer
---@return integer? # Nil where another caller came first.
function records.save(engine, id, folder, record, version)
  local number, writer = (version or 0) + 1, require("moonbox.core.system").randomHex(16)
  local text = json.encode(record, { replaceInvalid = true })
  -- For a name that is taken Docker gives that volume, and Podman may fail.
  local _, outcome = engine:call {
    path = "/volumes/create",
    json = {
      Name = ("%s.record.%d"):format(id, number),
      Labels = { ["moonbox.id"] = id, ["moonbox.writer"] = writer, [records.LABEL] = text },
    },
    action = "cannot store the sandbox's record",
    repeatable = true,
    tolerate = { 409, 500 },
  }
  local versions = versionsOf(engine, id)
  if not versions[1] or versions[1].number < number then
    error(outcome.message and outcome or errors.new("not_found", "the sandbox is being removed"))
  end
  for index = 2, #versions do
    engine:remove("/volumes/" .. versions[index].name)
  end
  if versions[1].labels["moonbox.writer"] ~= writer then
    return nil
  end
  announcePolicy(engine, id, folder, record)
  return number
end

---@param engine moonbox.docker.Engine
---@return table<string, string> # The text of each sandbox's.
function records.all(engine)
  local texts = {}
  for id, versions in pairs(versionsIn(engine:volumes(records.LABEL))) do
    texts[id] = versions[1].labels[records.LABEL]
  end
  return texts
end

return records
