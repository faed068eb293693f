---When a request may be sent again, and how long to wait first.
local core = require "moonbox.core.task"
local system = require "moonbox.core.system"

local retry = {}

local MOST_ATTEMPTS = 5
local FIRST_PAUSE_MS, LONGEST_PAUSE_MS = 100, 5000
local LONGEST_ASKED_MS = 60000
local MONTHS = "JanFebMarAprMayJunJulAugSepOctNovDec"

local transient = { [408] = true, [429] = true, [500] = true, [502] = true, [503] = true, [504] = true }

---Whether what an answer with this status says may pass.
---@param status integer
---@return boolean
function retry.isTransient(status)
  return transient[status] == true
end

---@param header? string Seconds, or a date as HTTP writes it.
---@return number? ms
function retry.parseDelay(header)
  local seconds = (header or ""):match "^%d+%.?%d*$"
  if seconds then
    return tonumber(seconds) * 1000
  end
  local day, month, year, time = (header or ""):match "^%a+, (%d%d) (%u%l%l) (%d+) ([%d:]+) GMT$"
  local place = month and MONTHS:find(month, 1, true)
  local moment = place
    and require("moonbox.timestamp").parse(("%s-%02d-%sT%sZ"):format(year, place // 3 + 1, day, time))
  return moment and math.max(moment - system.time(), 0) or nil
end

---Doubles with each attempt. Its random part keeps callers that failed together from returning together.
---@param attempt integer
---@return number ms
function retry.backOff(attempt)
  return math.min(FIRST_PAUSE_MS * 2 ^ (attempt - 1), LONGEST_PAUSE_MS) * (0.75 + math.random() / 4)
end

---The pause before the next attempt. Nil where there is to be none.
---@param failure moonbox.api.Failure
---@param request moonbox.api.Request
---@param attempt integer
---@param began number
---@return number? ms
function retry.pause(failure, request, attempt, began)
  local pause = math.max(failure.retryAfterMs or 0, retry.backOff(attempt))
  local isSafe = failure.transient and (failure.untouched or request.repeatable)
  local patienceMs = request.patienceMs or failure.patienceMs
  local hasTime = attempt < MOST_ATTEMPTS or patienceMs and core.now() + pause - began <= patienceMs
  return isSafe and hasTime and pause <= LONGEST_ASKED_MS and pause or nil
end

return retry
