-- Regular expressions, sed scripts and printf formats made of random parts.
local differential = require "spec.support.differential"
local random = require "spec.support.random"

local SEED = 6

local pick, several = random.pick, random.several

local function lines(count, make)
  local made = {}
  for i = 1, count do
    made[i] = make()
  end
  return table.concat(made, "\n") .. "\n"
end

local function regex(depth)
  local function piece()
    local atom = pick { "a", "a", "b", "b", "c", "é", ".", "[ab]", "[^a]", "\\w" }
    if depth > 0 and math.random(4) == 1 then
      atom = "(" .. regex(depth - 1) .. ")"
    end
    return atom .. pick { "", "", "", "*", "+", "?", "{2}", "{0,2}" }
  end
  return several(1, 3, function()
    return several(1, 3, piece)
  end, "|")
end

local function sample()
  local text = lines(6, function()
    return several(1, 8, function()
      return pick { "a", "a", "b", "b", "c", "é", " " }
    end)
  end)
  return ("printf '%s' >sample\n"):format(text)
end

local function address()
  return pick { "1", "2", "3", "5", "$", "/a/", "/b/", "2~2" }
end

local function command()
  local range = address() .. "," .. pick { address(), "+1", "~2", "~3" }
  local selection = pick { "", "", address(), address() .. "!", range, range .. "!", "0,/b/" }
  local letters = "pPdnNgGhHxz=lbtT"
  local at = math.random(#letters)
  return selection
    .. pick { letters:sub(at, at), letters:sub(at, at), pick { "s/a/X/", "s/\\n/-/", "a A", "i I", "c C" } }
end

local function printf()
  local conversion = pick { "d", "i", "o", "u", "x", "X", "e", "E", "f", "g", "G", "s" }
  local alternate = conversion:find "[oxX]" and "" or "#" -- there gawk departs from C, and we do not
  local format = pick { "", "", "-", "0", "+", " ", alternate, "-+" }
    .. pick { "", "7", "12" }
    .. pick { "", ".3", ".10" }
  local value =
    pick { "0", "1", "-1", "42", "3.999", "1e10", "-2^63", "1e-5", '"abc"', '"é€"', '"12x"', "unset" }
  return ('printf "[%%%s%s]\\n", %s'):format(format, conversion, value)
end

describe("as with the real programs,", function()
  before_each(function()
    math.randomseed(SEED)
  end)

  it("sed finds the longest match of an extended expression", function()
    local script = lines(150, function()
      return ("h;s/%s/<&>/p;g"):format(regex(2))
    end)
    differential.check(("%ssed -nE '%s' sample"):format(sample(), script))
  end)

  it("sed finds the longest match of a basic expression", function()
    local script = lines(150, function()
      return ("h;s/%s/<&>/p;g"):format((regex(2):gsub("[(){}|+?]", "\\%0")))
    end)
    differential.check(("%ssed -n '%s' sample"):format(sample(), script))
  end)

  it("awk finds where a match starts and ends", function()
    local program = lines(150, function()
      return ("{ print match($0, /%s/), RLENGTH }"):format(regex(2))
    end)
    differential.check(("%sawk '%s' sample"):format(sample(), program))
  end)

  it("sed runs commands on addresses and ranges", function()
    local script = lines(100, function()
      return ("sed %s '%s' sample; echo ="):format(pick { "", "-n" }, several(1, 4, command, "\n"))
    end)
    differential.check("printf 'a\\nb\\nab\\nc\\na\\nb\\nc' >sample\n" .. script)
  end)

  it("awk formats values", function()
    differential.check(("awk 'BEGIN {\n%s}'"):format(lines(400, printf)))
  end)

  it("awk reads decimal numbers exactly", function()
    local function digits()
      return several(1, 11, function()
        return math.random(0, 9)
      end)
    end
    local numbers = lines(500, function()
      return pick { "", "-" } .. digits() .. pick { "", "." .. digits() } .. pick { "", "", "e-7", "e12" }
    end)
    differential.check(([[printf -- '%s' | awk '{ printf "%%.17g\n", $1 }']]):format(numbers))
  end)
end)
