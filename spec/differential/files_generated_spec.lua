local differential = require "spec.support.differential"
local random = require "spec.support.random"

local pick = random.pick

-- Checks one script of `count` generated lines.
local function check(seed, count, generate)
  math.randomseed(seed)
  local lines = {}
  for index = 1, count do
    lines[index] = generate()
  end
  differential.check(table.concat(lines, "\n"))
end

local function sourceLine()
  return math.random(3) == 1 and pick { "", "}", "return" } or "line " .. math.random(400)
end

local function edited(lines)
  local result = table.move(lines, 1, #lines, 1, {})
  for _ = 1, math.random(5) do
    local place = math.random(#result + 1)
    for _ = 1, math.min(pick { 0, 1, 6 }, #result + 1 - place) do
      table.remove(result, place)
    end
    for _ = 1, pick { 0, 1, 2, 25 } do
      table.insert(result, place, sourceLine())
    end
  end
  return result
end

describe("generated cases, as with the real programs:", function()
  it("diff shows the same hunks, and patch applies them", function()
    check(1, 25, function()
      local old = {}
      for index = 1, math.random(80) do
        old[index] = sourceLine()
      end
      return ("echo '%s' >a; echo '%s' >b; diff %s -L a -L b a b; diff -u a b | patch a; cmp a b"):format(
        table.concat(old, "\n"),
        table.concat(edited(old), "\n"),
        pick { "", "-u", "-c", "-U1", "-uB" }
      )
    end)
  end)

  it("chmod reads symbolic modes", function()
    check(2, 60, function()
      local clauses = {}
      for index = 1, math.random(3) do
        clauses[index] = pick { "", "u", "g", "o", "a", "go" }
          .. pick { "+", "-", "=" }
          .. pick { "", "r", "wx", "X", "t", "u", "g", "rw-x" }
      end
      return ("[ -d d ] || { mkdir d; : >f; }; umask %s; chmod -v -- %s f d"):format(
        pick { "0", "022", "077" },
        table.concat(clauses, ",")
      )
    end)
  end)

  it("date follows flags and widths", function()
    check(3, 30, function()
      local conversions = {}
      for index = 1, 12 do
        local place = math.random(42)
        conversions[index] = "%"
          .. pick { "", "", "-", "_", "0", "^", "#" }
          .. pick { "", "", "1", "5", "12" }
          .. ("aAbBcCdeFgGhHIjklmMNpPqrRsSTuUVwWxXyYzZnt:"):sub(place, place):gsub(":", ":z")
      end
      return ("TZ=%s date -d @%d.0%d '+%s'"):format(
        pick { "UTC", "NST3:30", "JST-9" },
        math.random(0, 4000000000),
        math.random(99999),
        table.concat(conversions, "|")
      )
    end)
  end)
end)
