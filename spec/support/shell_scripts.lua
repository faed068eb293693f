-- Shell scripts made of random parts, for comparing two shells. Each maker returns one line.
local random = require "spec.support.random"

local scripts = {}

local pick, several, words = random.pick, random.several, random.words

-- Replaces each %name with what that maker gives.
local function fill(template, makers)
  return (template:gsub("%%(%a+)%%", function(name)
    return makers[name]()
  end))
end

scripts.preamble = [[
shopt -s extglob
p() { printf '<%s>' "$@"; echo " $#"; }
s=' a b:c ' e= n=abcab l=(x '' 'y z' ':w') z=()
set -- 1 '2 3' ''
]]

local PARAMETERS = words "s e n u 1 2 @ * l[@] l[*] l[2] z[@]"
local OPERATORS = words "#? ##*a %b* %%[bc]* /a/X //[ab]/& /#?/ :1 :1:2 ^^ @Q"

local function word(depth, quoted)
  local function part()
    local kind = math.random(depth > 0 and 8 or 5)
    if kind == 1 then
      return pick(quoted and { "a", " ", ":", "\\$" } or { "a", ":", "''", "' '", "\\ " })
    elseif kind <= 3 then
      return "${" .. pick(PARAMETERS) .. "}"
    elseif kind == 4 then
      return "${" .. pick(words "s n 2 l[2]") .. pick(OPERATORS) .. "}"
    elseif kind == 5 then
      return pick { "$(echo ' q:r ')", "$((1+1))", "${#n}" }
    elseif kind == 6 or quoted then
      return "${" .. pick(words "s e u") .. pick(words ":- - :+ +") .. pick(words 'a $s $e "$s" $n') .. "}"
    end
    return '"' .. word(depth - 1, true) .. '"'
  end
  return several(1, 3, part)
end

function scripts.expansion()
  local separators = pick { "unset IFS", "IFS=' '", "IFS=:", "IFS=", "IFS=' :'" }
  return ("%s; p %s"):format(separators, word(2))
end

local function pattern(depth)
  return several(1, 3, function()
    if depth == 0 or math.random(3) > 1 then
      return pick(words "a b ab é ? * [ab] [!a] [[:alpha:]]")
    end
    local alternatives = several(1, 2, function()
      return pattern(depth - 1)
    end, "|")
    -- After a star, bash itself mismatches groups that can be empty.
    return pick(words "a b") .. pick(words "? * + @ !") .. "(" .. alternatives .. ")"
  end)
end

function scripts.pattern()
  local text = several(1, 6, function()
    return pick(words "a a b é -")
  end)
  local uses = '[[ $t == $q ]]; p $? "${t#$q}" "${t##$q}" "${t%$q}" "${t%%$q}" "${t/%$q/_}" "${t//$q/_}"'
  return ("t='%s' q='%s'; %s"):format(text, pattern(2), uses)
end

local BINARY = words "+ - * / % << >> < <= > >= == != & ^ | && || ,"

local function expression(depth)
  if depth == 0 then
    return pick(words "0 1 2 7 010 0x1f 2#101 9223372036854775807 i j $i v[1] v[i&1] i++ --j")
  end
  local function inner()
    return expression(math.random(0, depth - 1))
  end
  local forms =
    { "%x% %op% %x%", "%x% %op% %x% %op% %x%", "(%x%)", "- %x%", "!%x%", "~%x%", "%x% ? %x% : (%x%)" }
  forms[#forms + 1] = pick { "(i = %x%)", "(j += %x%)", "(v[0] ^= %x%)", "(%x%) ** 2" }
  return fill(pick(forms), {
    x = inner,
    op = function()
      return pick(BINARY)
    end,
  })
end

function scripts.arithmetic()
  return ("i=3 j=-5 v=(4 6); echo $(( %s )) $i $j ${v[0]}"):format(expression(3))
end

local COMPOUNDS = {
  "%c%; %c%",
  "%c% && %c%",
  "%c% || %c%",
  "{ ! { %c%; }; }",
  "( %c% )",
  "{ %c%; } | cat",
  "if %c%; then %c%; else %c%; fi",
  "for i in 1 2; do %c%; %jump%; %c%; done",
  "case a in a) %c% ;& b) %c% ;; esac",
  "{ f() { %c%; }; f; }",
  "x=$( %c% )",
  'echo "$( %c% )"',
}

local function command(depth)
  if depth == 0 then
    return pick { "true", "false", "echo $?", "echo a", "(exit 3)", "[[ a == b ]]", "((1))", "eval false" }
  end
  return fill(pick(COMPOUNDS), {
    c = function()
      return command(math.random(0, depth - 1))
    end,
    jump = function()
      return pick { ":", "break", "continue" }
    end,
  })
end

function scripts.control()
  local setting =
    pick { ":", "set -e", "set -eo pipefail", "set -e; shopt -s inherit_errexit", "trap 'echo E' ERR" }
  return ("( %s; %s; echo end $? ); echo $?"):format(setting, command(3))
end

function scripts.reading()
  local line = several(0, 7, function()
    return pick { "a", "bc", " ", " ", ":", ",", "\\x" }
  end)
  local separators = pick { " ", ":", " :", ":,", "" }
  local names = pick { "x", "x y", "x y w", "-a r", "-n 3 x y", "-d , x y" }
  local reading = ("IFS='%s' read %s %s <<< '%s'"):format(separators, pick { "", "-r" }, names, line)
  return ('x= y= w= r=(); %s; p $? "$x" "$y" "$w" "${r[@]}"'):format(reading)
end

function scripts.braces()
  local function part(depth)
    if depth == 0 or math.random(2) == 1 then
      return pick(words "a b 1 , {1..3} {c..a} {08..10} \\, ',' \"{\" ${n} {x}")
    end
    return "{"
      .. several(2, 3, function()
        return several(0, 2, function()
          return part(depth - 1)
        end)
      end, ",")
      .. "}"
  end
  return "p " .. part(2) .. part(1)
end

return scripts
