---The options that a sandbox takes when it starts, and keeps until it stops.
local identity = require "moonbox.identity"

local resources = {}

---Stored as they are, so that a caller with no definition at hand starts the sandbox the same way.
local kept = { "image", "user", "memory", "cpus", "pids", "idleTimeoutMs" }
local applyAtStart = { "memory", "cpus", "pids", "mounts", "volumes" }

---@param definition moonbox.Definition
---@return table<string, any>
function resources.of(definition)
  local written = definition.written --[[@as table]]
  local found = {}
  for _, keys in ipairs { kept, definition.provider.fixedOptions } do
    for _, key in ipairs(keys) do
      found[key] = written[key]
    end
  end
  for _, key in ipairs { "mounts", "volumes" } do
    found[key] = next(written[key] or {})
      and require("moonbox.core.system").sha256(identity.canonical(written[key]))
  end
  return found
end

---The options for reaching a sandbox by its id alone.
---@param record? moonbox.Record
---@return moonbox.Options
function resources.asOptions(record)
  local options = require("moonbox.tables").copy(record and record.options or {})
  options.mounts, options.volumes = nil, nil -- only their digests are stored
  return options
end

---After connecting: notes what a sandbox has just started with, or says how a live one differs.
---@param sandbox moonbox.Sandbox
---@param started boolean
function resources.review(sandbox, started)
  local wanted, stored = resources.of(sandbox._definition), sandbox._record.options or {}
  if started and identity.canonical(wanted) ~= identity.canonical(stored) then
    sandbox:_updateRecord(function(record)
      record.options = next(wanted) and wanted or nil
    end)
  elseif not started and sandbox._instance.connect and sandbox._record.scope == sandbox._definition.scope then
    local differing = {}
    for _, key in ipairs(applyAtStart) do
      differing[#differing + 1] = wanted[key] ~= stored[key] and key or nil
    end
    if #differing > 0 then
      require("moonbox.messages").say(
        ("the running sandbox differs in %s; the change applies at its next start"):format(
          table.concat(differing, " and ")
        ),
        "`moonbox stop` ends its processes and keeps its files"
      )
    end
  end
end

return resources
