---The record of a hosted sandbox on a machine that did not make it. It follows from the sandbox's
---labels, from the policy that the service reports, and from a note in the sandbox. Code in there can
---forge that note, so it says only how far set-up is, and which edit of the policy was last applied.
local core = require "moonbox.core.task"
local labels = require "moonbox.api.labels"
local system = require "moonbox.core.system"

local adoption = {}

local NOTE = "/tmp/.moonbox-set-up"
local REWRITE_MS = 200

---@param instance moonbox.Instance
---@param claim string
---@param record moonbox.Record
function adoption.writeNote(instance, claim, record)
  local written = (record.network or {}).written
  local digest = type(written) == "table" and written.digest or labels.digest(written)
  instance.writeFile(
    NOTE,
    ("%s %d %s\n"):format(claim, record.settingUp and record.settingUp.at or 0, digest),
    {}
  )
end

---@param instance moonbox.Instance
---@param claim string A copy of a sandbox starts with the note of the original.
---@return integer? heartbeat 0 once set-up is complete.
---@return string? digest
local function readNote(instance, claim)
  local text = instance.readFile(NOTE, {})
  if text == "" then -- caught while it is replaced
    core.sleep(REWRITE_MS)
    text = instance.readFile(NOTE, {})
  end
  local owner, at, digest = (text or ""):match "^(%x+) (%d+) (%x+)\n$"
  if owner == claim then
    return math.tointeger(tonumber(at)), digest
  end
end

---What the labels alone say.
---@param facts moonbox.hosted.Facts
---@return moonbox.Record
function adoption.outline(facts)
  return { session = facts.session, scope = facts.scope, createdAt = facts.createdAt }
end

---A sandbox with no note counts as whole once it is too old to be starting, since a cleaned /tmp
---must not get it removed.
---@param remote moonbox.hosted.Remote
---@param facts moonbox.hosted.Facts
---@param instance moonbox.Instance
---@param options moonbox.Options
---@return moonbox.Record
function adoption.record(remote, facts, instance, options)
  local record, now = adoption.outline(facts), system.time()
  local heartbeat, digest = 0, nil
  if not facts.throwaway then
    heartbeat, digest = readNote(instance, facts.claim) --[[@as integer]]
  end
  heartbeat = heartbeat or now - facts.createdAt < 2 * options.startupTimeoutMs and now or 0
  record.settingUp = heartbeat > 0 and { claim = facts.claim, at = heartbeat } or nil
  record.network = {
    source = "provider",
    policy = remote.policy or "allow-all",
    consent = options.allowUnenforcedEgress or nil,
    written = { digest = digest or facts.policy },
  }
  return record
end

---An adopted record knows its definition's policy only by digest. Where this caller's definition has
---that policy, there has been no edit, and the policy in force stays.
---@param record moonbox.Record
---@param options moonbox.Options
---@return moonbox.Record
function adoption.recognize(record, options)
  local known = (record.network or {}).written --[[@as table]]
  if type(known) == "table" and known.digest then
    local written = options.networkPolicy
    if type(written) == "table" and not written.caFile then
      written = require("moonbox.network.portable").make(written, {} --[[@as any]], true)
    end
    if labels.digest(written) == known.digest then
      record.network.written = written
    end
  end
  return record
end

return adoption
