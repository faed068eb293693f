---Lists sandboxes, without waking any.
local errors = require "moonbox.errors"
local fs = require "moonbox.core.fs"
local identity = require "moonbox.identity"
local paths = require "moonbox.paths"
local store = require "moonbox.store"

local inventory = {}

---@class moonbox.Listing
---@field id string
---@field session? string
---@field provider string
---@field state string "running", "stopped", "expired", "damaged", or what else the provider says.
---@field definition? string
---@field createdAt? integer

---@class moonbox.Place
---@field provider string
---@field directory string
---@field definition? moonbox.Definition

---Each folder that holds sandboxes: the definition's own first, then those in MOONBOX_HOME.
---@param definition? moonbox.Definition
---@return moonbox.Place[]
function inventory.places(definition)
  local root, places = paths.home() .. "/sandboxes", {}
  places[1] = definition
    and { provider = definition.providerName, directory = definition.directory, definition = definition }
  for _, name in ipairs(fs.list(root) or {}) do
    if not (definition and definition.directory == root .. "/" .. name) then
      places[#places + 1] = { provider = name, directory = root .. "/" .. name }
    end
  end
  return places
end

---@param place moonbox.Place
---@param provider? string As the user has written it. Nil for any.
---@return boolean
function inventory.isOf(place, provider)
  return not provider or require("moonbox.registry").normalize(provider) == place.provider
end

---A definition through which the place's sandboxes can be reached.
---@param place moonbox.Place
---@return moonbox.Definition
function inventory.definitionOf(place)
  place.definition = place.definition or require("moonbox.definition").bare(place.provider)
  return place.definition
end

---The definition through which to reach one sandbox. `given` serves only if it is the sandbox's own,
---or the user insists: another project's hooks and policy must not reach it.
---@param place moonbox.Place
---@param record moonbox.Record
---@param given? moonbox.Definition
---@param insisting? boolean
---@return moonbox.Definition
function inventory.definitionFor(place, record, given, insisting)
  local options = require("moonbox.resources").asOptions(record)
  if given and (insisting or record.scope == given.scope) then
    local own = given:_with {
      provider = place.provider ~= given.providerName and place.provider or nil,
      image = options.image ~= given.written.image and (options.image or "host") or nil,
    }
    if own.directory == place.directory then
      return own
    end
  end
  options.directory = place.definition and place.definition.written.directory and place.directory
  return require("moonbox.definition").bare(place.provider, options)
end

---A definition for each place whose provider is at hand.
---@param definition? moonbox.Definition
---@return moonbox.Definition[]
function inventory.definitions(definition)
  local definitions = {}
  for _, place in ipairs(inventory.places(definition)) do
    definitions[#definitions + 1] = errors.orNil(inventory.definitionOf, place)
  end
  return definitions
end

---The ids of whole sandboxes, in all places, that pass a test.
---@generic T
---@param definition moonbox.Definition
---@param test fun(id: string, argument: T): boolean
---@param argument T
---@return string[]
function inventory.idsWhere(definition, test, argument)
  local ids = {}
  for _, place in ipairs(inventory.places(definition)) do
    for _, id in ipairs(fs.list(place.directory) or {}) do
      if test(id, argument) and store.isWhole(place.directory .. "/" .. id) then
        ids[#ids + 1] = id
      end
    end
  end
  return ids
end

---@param place moonbox.Place
---@param id string
---@param learnt? { record?: moonbox.Record, state: string } What the provider's list has said of it.
---@return moonbox.Listing?
---@return moonbox.Record?
function inventory.describe(place, id, learnt)
  local folder = place.directory .. "/" .. id
  local readable, record = pcall(store.read, folder)
  if learnt and learnt.record then
    record = learnt.record
    if learnt.record.settingUp then
      return nil
    end
  elseif not readable or (not record and store.lacksRecord(folder)) then
    return { id = id, provider = place.provider, state = "damaged" }
  elseif store.isUnfinished(folder) then
    return nil
  end
  local definition = errors.orNil(inventory.definitionOf, place)
  local provider = definition and definition.provider or {}
  record = record or {}
  local expired = definition
    and record.expiration
    and require("moonbox.expiry").deadlines(definition, id, record) <= require("moonbox.core.system").time()
  return {
    id = id,
    session = record.session,
    provider = place.provider,
    state = expired and "expired"
      or learnt and learnt.state
      or provider.state and provider.state(id)
      or "unknown",
    definition = record.definition,
    createdAt = record.createdAt,
  },
    record
end

---@param place moonbox.Place
---@return string[]
local function recordedIn(place)
  local ids = {}
  for _, id in ipairs(fs.list(place.directory) or {}) do
    local folder = place.directory .. "/" .. id
    local isSandbox = store.isWhole(folder) or (store.isPrivate(folder) and store.lacksRecord(folder))
    ids[#ids + 1] = identity.isId(id) and isSandbox and id or nil
  end
  return ids
end

---A provider that cannot be reached, and was not asked for, must not hide the others' sandboxes.
---@param place moonbox.Place
---@return string[]
---@return table? learnt
local function idsIn(place)
  local isAskedFor = place.definition ~= nil
  local definition = errors.orNil(inventory.definitionOf, place)
  if not (definition and definition.provider.list) then
    return recordedIn(place)
  end
  local ok, ids, learnt = pcall(definition.provider.list)
  if ok then
    return ids, learnt
  elseif isAskedFor or errors.is(ids, "cancelled") then
    error(ids, 0)
  end
  local recorded, unknown = recordedIn(place), {}
  for _, id in ipairs(recorded) do
    unknown[id] = { state = "unknown" }
  end
  local failure = ids --[[@as moonbox.api.Failure]]
  local isAbsent = errors.is(failure, "provider_misconfigured") or errors.is(failure) and failure.unreached
  if recorded[1] or not isAbsent then
    require("moonbox.messages").report(failure)
  end
  return recorded, unknown
end

---A sandbox that this machine has used where the place's definition does not look, as in another
---namespace of a cluster.
---@param place moonbox.Place
---@param id string
---@return moonbox.Listing?
local function describeElsewhere(place, id)
  local record, own = store.read(place.directory .. "/" .. id) or {}, inventory.definitionOf(place)
  for _, key in ipairs(own.provider.records and own.provider.fixedOptions or {}) do
    if (record.options or {})[key] ~= own.written[key] then
      local definition = inventory.definitionFor(place, record)
      local there = { provider = place.provider, directory = place.directory, definition = definition }
      return assert(definition.provider.records).load(id) and inventory.describe(there, id)
    end
  end
end

---@param places moonbox.Place[]
---@param scope? string Leaves out the sandboxes that are known to be another definition's.
---@return moonbox.Listing[]
function inventory.list(places, scope)
  local listings = {}
  for _, place in ipairs(places) do
    local ids, learnt = idsIn(place)
    for _, id in ipairs(ids) do
      local listing, record = inventory.describe(place, id, learnt and learnt[id])
      if listing and not (scope and record and record.scope and record.scope ~= scope) then
        listings[#listings + 1] = listing
      end
    end
    for _, id in ipairs(not scope and recordedIn(place) or {}) do
      if learnt and not learnt[id] then
        local ok, listing = require("moonbox.tasks").try(describeElsewhere, place, id)
        listings[#listings + 1] = ok and listing or nil
      end
    end
  end
  table.sort(listings, function(a, b)
    return a.id < b.id
  end)
  return listings
end

---@param definition moonbox.Definition
---@return moonbox.Listing[]
function inventory.ofDefinition(definition)
  return inventory.list({ inventory.places(definition)[1] }, definition.scope)
end

return inventory
