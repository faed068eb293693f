---Lengths of time as users write them.
local duration = {}

local units = { ms = 1, s = 1000, m = 60000, h = 3600000, d = 86400000, w = 604800000 }
local LONGEST = 5000 * units.w

duration.expected = 'a duration such as "500ms", "30s", "5m", "2h", "1d" or "1w"'

---Reads "30s", "1.5h" or "1h30m". A bare number is refused, since its unit would be a guess.
---@param text any
---@return integer? ms
function duration.parse(text)
  if type(text) ~= "string" then
    return nil
  end
  local total = 0
  local rest = text:gsub("%s*(%d+%.?%d*)%s*(%a+)%s*", function(amount, unit)
    -- "M" could as well be months.
    local scale = unit ~= "M" and units[unit:lower()]
    total = scale and total + tonumber(amount) * (scale + 0.0) or math.huge
    return ""
  end)
  return rest == "" and total > 0 and total <= LONGEST and math.max(math.floor(total + 0.5), 1) or nil
end

---@type moonbox.Rule
function duration.rule(value)
  return not duration.parse(value) and duration.expected or nil
end

return duration
