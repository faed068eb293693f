---The record of a hosted sandbox on a machine that did not make it. It follows from the sandbox's
---labels, from the policy that the service reports, and from a note in the sandbox. Code in there can
---forge that note, so it says only how far set-up is.
local core = require "moonbox.core.task"
local labels = require "moonbox.hosted.labels"
local system = require "moonbox.core.system"
local tables = require "moonbox.tables"

local adoption = {}

local NOTE = "/tmp/.moonbox-set-up"
local REWRITE_MS = 200

---@param instance moonbox.Instance
---@param claim string
---@param record moonbox.Record
function adoption.writeNote(instance, claim, record)
  instance.writeFile(NOTE, ("%s %d\n"):format(claim, record.settingUp and record.settingUp.at or 0), {})
end

---@param instance moonbox.Instance
---@param claim string A copy of a sandbox starts with the note of the original.
---@return integer? heartbeat 0 once set-up is complete.
local function readNote(instance, claim)
  local text = instance.readFile(NOTE, {})
  if text == "" then -- caught while it is replaced
    core.sleep(REWRITE_MS)
    text = instance.readFile(NOTE, {})
  end
  local owner, at = (text or ""):match "^(%x+) (%d+)\n$"
  return owner == claim and math.tointeger(tonumber(at)) or nil
end

---What the labels alone say.
---@param facts moonbox.hosted.Facts
---@return moonbox.Record
function adoption.outline(facts)
  return { session = facts.session, scope = facts.scope, createdAt = facts.createdAt }
end

---@param remote moonbox.hosted.Remote
---@param facts moonbox.hosted.Facts
---@param options moonbox.Options
---@return moonbox.NetworkRecord
local function networkOf(remote, facts, options)
  return {
    source = "provider",
    policy = remote.policy or "allow-all",
    consent = options.allowUnenforcedEgress or nil,
    written = { digest = remote.edit or facts.policy },
  }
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
  local heartbeat = (facts.throwaway or remote.edit) and 0
    or readNote(instance, facts.claim)
    or now - facts.createdAt < 2 * options.startupTimeoutMs and now
    or 0
  record.settingUp = heartbeat > 0 and { claim = facts.claim, at = heartbeat } or nil
  record.network = networkOf(remote, facts, options)
  record.ports = (options.ports or {})[1] and tables.copy(options.ports) or nil
  return record
end

---The service knows the definition's policy that was last applied only by digest. Where this caller's
---definition has that policy, there is no edit to apply, and the policy in force stays.
---@param record moonbox.Record
---@param remote moonbox.hosted.Remote
---@param facts moonbox.hosted.Facts
---@param options moonbox.Options
function adoption.recognize(record, remote, facts, options)
  local written, known = options.networkPolicy, (record.network or {}).written --[[@as table]]
  if type(written) == "table" and not written.caFile then
    written = require("moonbox.network.portable").make(written, {} --[[@as any]], true)
  end
  local digest = labels.digest(written)
  if digest == remote.edit and digest ~= labels.digest(known) then -- another machine has applied it
    record.network = networkOf(remote, facts, options)
  end
  if record.network and labels.digest(record.network.written) == digest then
    record.network.written = written
  end
end

return adoption
