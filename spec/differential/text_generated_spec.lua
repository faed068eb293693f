-- Commands made of random parts, on inputs made of the pieces that tell their rules apart.
local differential = require "spec.support.differential"
local random = require "spec.support.random"

local SEED = 6
local COMMANDS = 120

local pick, several, words = random.pick, random.several, random.words

local PIECES = words "a b B ab 0 1 2 10 007 - . .5 e2 K M ~ : : _ jan Mar é .tar \1"
table.move({ " ", " ", "  ", "\t" }, 1, 4, #PIECES + 1, PIECES)

local function sample()
  local lines = {}
  for i = 1, 80 do
    lines[i] = several(0, 7, PIECES)
  end
  return table.concat(lines, "\n")
end

local function sortPosition()
  return math.random(3) .. pick { "", "", ".1", ".2", ".4" } .. pick { "", "", "b" }
end

local function sortKey()
  local order = pick { "", "", "n", "g", "h", "V", "M", "f", "d", "i", "Vf" } .. pick { "", "r" }
  return "-k" .. sortPosition() .. pick { "", "," .. sortPosition() } .. order
end

local function range()
  local first = math.random(5)
  return pick { first, first .. "-", "-" .. first, first .. "-" .. first + math.random(0, 3) }
end

local function trSet(parts)
  return "'" .. pick(parts) .. several(0, 3, parts) .. "'"
end

local TR_TARGETS = words [[a b x-z 0-9 \n \t \142 \\ _ . [y*3] ]]
local TR_SOURCES = words [[a a-e 0-7 A-Z \n \t \040 . : [:digit:] [:alpha:] [:space:] [:punct:] [=b=] ]]
local ATOMS = words [[a b 1 0 . [0-9] [^a] \w \. é (a|ab) (1|10)+ b* .? \b ^ $ : 0{2}]]

local generators = {
  sort = function()
    local options = several(0, 2, words "-r -u -s -b -f -t: -t:", " ") .. pick { "", "", " -n", " -V" }
    return ("sort %s %s"):format(options, several(0, 3, sortKey, " "))
  end,
  cut = function()
    local unit = pick { "-b", "-d: -f", "-d' ' -f", "-sd: -f" }
    local options = several(0, 2, words "--complement --output-delimiter=+", " ")
    return ("cut %s%s%s %s"):format(unit, several(0, 2, range, ","):gsub(".+", "%0,"), range(), options)
  end,
  tr = function()
    local sets = pick {
      pick { "", "-s ", "-t " } .. trSet(TR_SOURCES) .. " " .. trSet(TR_TARGETS),
      pick { "-d ", "-s ", "-cd ", "-cs " } .. trSet(TR_SOURCES),
      "-ds " .. trSet(TR_SOURCES) .. " " .. trSet(TR_SOURCES),
    }
    return "tr " .. sets
  end,
  grep = function()
    local options = several(0, 3, words "-i -v -c -n -o -b -x -A1 -B2 -m9", " ")
    return ("grep -E %s -e '%s'"):format(options, pick(ATOMS) .. several(0, 2, ATOMS))
  end,
  layout = function()
    local width = math.random(9)
    return pick {
      "fold -sw" .. width,
      "expand -t" .. width,
      "unexpand -t" .. width,
      "unexpand -t2,5," .. 5 + width,
      "sort | uniq -ci -f1 -w" .. width,
      "wc -wmL",
    }
  end,
}

describe("generated commands, as with the real programs:", function()
  for name, generate in pairs(generators) do
    it(name, function()
      math.randomseed(SEED)
      local script = { "cat >x <<'END'", sample(), "END" }
      for _ = 1, COMMANDS do
        local command = generate()
        script[#script + 1] = ("echo '-- %s'; { %s; } <x; echo $?"):format(command:gsub("'", ""), command)
      end
      differential.check(table.concat(script, "\n"))
    end)
  end
end)
