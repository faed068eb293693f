---When a sandbox expires, as plain data that its record keeps.
local duration = require "moonbox.duration"
local errors = require "moonbox.errors"
local fs = require "moonbox.core.fs"
local system = require "moonbox.core.system"

local terms = {}

---@class moonbox.Term
---@field type "ttl-idle"|"ttl-max-age"|"date"
---@field ms integer A length of time, or for a date the moment.
---@field action "delete"|"stop"

---@class moonbox.Expiration
---@field terms moonbox.Term[]
---@field digest? string Of the definition's file. Once that changes, the terms may be outdated.
---@field stoppedAt? integer A term to stop acts once; those up to this moment have.

---@param file? string
---@return string?
function terms.digestOf(file)
  local text = file and errors.orNil(fs.readFile, file)
  return text and system.sha256(text)
end

---@param options moonbox.Options
---@return moonbox.Term[]
local function ofOptions(options)
  local list =
    { options.ttl and { type = "ttl-max-age", ms = duration.parse(options.ttl), action = "delete" } }
  for _, policy in ipairs((options.lifecycle or {}).expirationPolicies or {}) do
    local parse = policy.type == "date" and require("moonbox.timestamp").parse or duration.parse
    list[#list + 1] = { type = policy.type, ms = parse(policy.value), action = policy.action }
  end
  return list
end

---@param definition moonbox.Definition
---@return moonbox.Expiration?
function terms.ofDefinition(definition)
  local list = ofOptions(definition.options)
  return list[1]
    and {
      terms = list,
      digest = definition.loadable and terms.digestOf(definition.file) or nil,
    }
end

---A date that has passed must not end a sandbox as soon as it is made.
---@param definition moonbox.Definition
---@param now integer
---@return moonbox.Expiration?
function terms.ofNewSandbox(definition, now)
  local expiration = terms.ofDefinition(definition)
  for _, term in ipairs(expiration and expiration.terms or {}) do
    if expiration and term.type == "date" and term.ms <= now then
      if term.action == "delete" then
        require("moonbox.diagnose").raiseAt(
          { "lifecycle", subject = "the backend's options", origin = definition:_backend().origin },
          "the date on which its sandboxes are deleted has passed, so no new one is made",
          "move the date, or take the policy out"
        )
      end
      expiration.stoppedAt = now
    end
  end
  return expiration
end

---How long a guest may stay idle: a term on idleness can only shorten that.
---@param options moonbox.Options
---@return integer|false
function terms.idleLimit(options)
  local limit = options.idleTimeoutMs or math.huge
  for _, term in ipairs(ofOptions(options)) do
    limit = term.type == "ttl-idle" and math.min(limit, term.ms) or limit
  end
  return limit < math.huge and limit --[[@as integer]]
end

---The moments at which the sandbox is to be deleted and to be stopped; math.huge for never.
---@param record moonbox.Record
---@param idleSince? integer Nil while the sandbox is busy.
---@return number deleteAt
---@return number stopAt
function terms.deadlines(record, idleSince)
  local expiration = record.expiration --[[@as moonbox.Expiration]]
  local starts = { ["ttl-idle"] = idleSince, ["ttl-max-age"] = record.createdAt, date = 0 }
  local deleteAt, stopAt = math.huge, math.huge
  for _, term in ipairs(expiration.terms or {}) do
    local moment = (starts[term.type] or math.huge) + term.ms
    if term.action == "delete" then
      deleteAt = math.min(deleteAt, moment)
    elseif term.type ~= "ttl-idle" and moment > (expiration.stoppedAt or 0) then -- a guest stops itself when idle
      stopAt = math.min(stopAt, moment)
    end
  end
  return deleteAt, stopAt
end

return terms
