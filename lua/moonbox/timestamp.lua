---Moments as RFC 3339 writes them.
local timestamp = {}

timestamp.expected = 'a time with its zone, such as "2030-01-31T18:00:00Z"'

local monthLengths = { 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31 }

---@param year integer
---@return integer
local function leapYearsBefore(year)
  return (year - 1) // 4 - (year - 1) // 100 + (year - 1) // 400
end

---os.time would read the date in the local zone.
---@param year integer
---@param month integer
---@param day integer
---@return integer? # Since 1970.
local function daysTo(year, month, day)
  local leap = leapYearsBefore(year + 1) - leapYearsBefore(year)
  if not monthLengths[month] or day < 1 or day > monthLengths[month] + (month == 2 and leap or 0) then
    return nil
  end
  local days = (year - 1970) * 365 + leapYearsBefore(year) - leapYearsBefore(1970) + day - 1
  for earlier = 1, month - 1 do
    days = days + monthLengths[earlier] + (earlier == 2 and leap or 0)
  end
  return days
end

---Reads an RFC 3339 time. One with no zone is refused, since it would mean another moment on each host.
---@param text any
---@return integer? ms Since 1970.
function timestamp.parse(text)
  local year, month, day, hour, minute, rest =
    tostring(text):upper():match "^%s*(%d%d%d%d)%-(%d%d)%-(%d%d)[T ](%d%d):(%d%d)(.-)%s*$"
  local second, zone = (rest or ""):match "^:(%d%d%.?%d*)(.*)$"
  zone = (zone or rest) == "Z" and "+00:00" or zone or rest or ""
  local sign, zoneHour, zoneMinute = zone:match "^([+-])([01]%d):?([0-5]%d)$"
  local days = sign
    and daysTo(
      tonumber(year) --[[@as integer]],
      tonumber(month) --[[@as integer]],
      tonumber(day) --[[@as integer]]
    )
  if not days or tonumber(hour) > 23 or tonumber(minute) > 59 or tonumber(second or 0) >= 61 then
    return nil
  end
  local offset = (sign == "-" and -1 or 1) * (tonumber(zoneHour) * 60 + tonumber(zoneMinute))
  local minutes = (days * 24 + tonumber(hour)) * 60 + tonumber(minute) - offset
  return minutes * 60000 + math.floor(tonumber(second or 0) * 1000 + 0.5)
end

---@type moonbox.Rule
function timestamp.rule(value)
  return not timestamp.parse(value) and timestamp.expected or nil
end

return timestamp
