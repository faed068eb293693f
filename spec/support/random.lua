-- The makings of generated cases. A spec seeds `math.random` itself.
local random = {}

function random.pick(list)
  return list[math.random(#list)]
end

-- Joins `least` to `most` parts, each made by a function or picked from a list.
function random.several(least, most, source, separator)
  local parts = {}
  for i = 1, math.random(least, most) do
    parts[i] = type(source) == "function" and source() or random.pick(source)
  end
  return table.concat(parts, separator)
end

-- A list to pick from.
function random.words(text)
  local list = {}
  for word in text:gmatch "%S+" do
    list[#list + 1] = word
  end
  return list
end

return random
