-- One operation under way. It may fail only if something has disturbed it, and then must say why.
local moonbox = require "moonbox"
local tasks = require "moonbox.tasks"

local Turn = {}
Turn.__index = Turn

Turn.EVERYTHING = {}

local PATIENCE_MS, SIGKILL, SHOWN_HISTORY = 120000, 9, 12
local COMMAND_LINE_ONLY = { gc = true, deleteSnapshot = true }
local REFUSALS = { "there is no sandbox", "has no sandbox", "already has the sandbox", "already exists" }
local LUA_ERRORS = { "internal error", "attempt to", "bad argument", "assertion failed" }

local underWay, disturbances, usualMs = {}, {}, {}

function Turn.begin(step, caller, report)
  local self = setmetatable({ caller = caller, totals = report, needs = {} }, Turn)
  for key, value in pairs(step) do
    self[key] = value
  end
  underWay[self] = true
  self:dependOn(Turn.EVERYTHING)
  self:dependOn(self.session)
  return self
end

function Turn:__close()
  underWay[self] = nil
end

function Turn:dependOn(subject)
  self.needs[subject] = true
  for _, disturbed in pairs(disturbances) do
    self.isDisturbed = self.isDisturbed or disturbed == subject
  end
end

-- Excuses the other turns that depend on the subject, until the result is closed.
function Turn.disturb(culprit, subject)
  for turn in pairs(underWay) do
    turn.isDisturbed = turn.isDisturbed or (turn ~= culprit and turn.needs[subject])
  end
  local key = {}
  disturbances[key] = subject
  return tasks.defer(function()
    disturbances[key] = nil
  end)
end

function Turn:choose(list)
  return list[math.floor(self.choice * #list) + 1]
end

function Turn:title()
  return ("#%d %s by %s on %s"):format(self.number, self.operation, self.interface, self.session.title)
end

function Turn:report(kind, text)
  local history = self.session.history
  local recent = table.concat(history, "\n  ", math.max(1, #history - SHOWN_HISTORY))
  table.insert(self.totals.violations, ("%s: %s: %s\n  %s"):format(kind, self:title(), text, recent))
end

function Turn:count(name)
  self.totals.counts[name] = (self.totals.counts[name] or 0) + 1
end

local function mentions(message, texts)
  for _, text in ipairs(texts) do
    if message:find(text, 1, true) then
      return true
    end
  end
  return false
end

function Turn:judge(answer, wasKilled)
  answer.wasRefused = not answer.ok and mentions(answer.message, REFUSALS)
  if answer.died and not (wasKilled and answer.died == SIGKILL) then
    self:report("crash", "the caller ended with " .. answer.died)
  elseif not answer.ok and mentions(answer.message, LUA_ERRORS) then
    self:report("crash", answer.message)
  elseif not (answer.ok or answer.died or answer.wasRefused or self.isDisturbed) then
    self:report("failure", answer.message)
  end
  self:count(answer.ok and "acknowledged" or answer.died and "callers killed" or "failed or refused")
end

-- A caller that is to die does so at some point of what such a request usually takes.
function Turn:perform(request)
  request.file = self.session.provider.file
  request.session = request.session == nil and self.session.name or nil
  local interface = COMMAND_LINE_ONLY[request.verb] and "commandLine" or self.interface
  local kind, begun, wasKilled = self.operation .. interface, moonbox.now(), false
  local _ <close> = tasks.spawn(function()
    moonbox.sleep(self.dieAt and self.dieAt * (usualMs[kind] or 10) or PATIENCE_MS)
    wasKilled = self.caller:kill()
    if not self.dieAt then
      self:report("hang", request.verb)
    end
  end)
  local answer = self.caller[interface](self.caller, request)
  if answer.ok then
    local taken = moonbox.now() - begun
    usualMs[kind] = 0.8 * (usualMs[kind] or taken) + 0.2 * taken
  end
  self:judge(answer, wasKilled)
  local outcome = answer.ok and "ok" or answer.died and "killed" or answer.message:gsub("\n", " ")
  table.insert(
    self.session.history,
    ("%.0f..%.0f %s: %s"):format(begun, moonbox.now(), self:title(), outcome)
  )
  return answer
end

return Turn
