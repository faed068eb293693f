---Completion scripts, written from the tables that parse the command line.
local arguments = require "moonbox.cli.arguments"
local help = require "moonbox.cli.help"
local quote = require("moonbox.shell").quote

local completion = {}

---What may follow an option or a verb: these words, paths, or nothing that can be offered.
---@alias moonbox.Candidates string[]|"files"|"folders"|nil

---@param option moonbox.CliOption
---@return moonbox.Candidates
local function valuesOf(option)
  if option.long == "provider" then
    return require("moonbox.registry").names()
  end
  return option.value == "DIR" and "folders"
    or (option.value == "FILE" or option.value:find "^SRC") and "files"
    or nil
end

---@param verb moonbox.Verb
---@return moonbox.Candidates
local function argumentsOf(verb)
  local usage = verb.usage or ""
  return verb.choices or (usage:find "FILE" or usage:find "SRC") and "files" or nil
end

local BASH = [=[
_moonbox() {
  local word=${COMP_WORDS[COMP_CWORD]} last=${COMP_WORDS[COMP_CWORD-1]} offer=()
  [[ $word != = ]] || word=
  [[ $last != = ]] || last=${COMP_WORDS[COMP_CWORD-2]}
  COMPREPLY=()
  if ((COMP_CWORD == 1)); then
    offer=(-W %s)
  elif [[ " ${COMP_WORDS[*]:0:COMP_CWORD} " != *" -- "* ]]; then
    case "${COMP_WORDS[1]} $last $word" in
%s
    esac
  fi
  ((${#offer[@]})) || return 0
  [[ ${offer[0]} == -W ]] || compopt -o filenames 2>/dev/null
  mapfile -t COMPREPLY < <(compgen "${offer[@]}" -- "$word")
}
complete -F _moonbox moonbox
]=]

---@param names string[]
---@param verbs table<string, moonbox.Verb>
---@return string
local function bash(names, verbs)
  local cases = {}
  ---@param pattern string
  ---@param candidates moonbox.Candidates
  local function add(pattern, candidates)
    local offer = type(candidates) == "table" and "-W " .. quote(table.concat(candidates, " "))
      or ({ files = "-f", folders = "-d" })[candidates]
    cases[#cases + 1] = ("    %s) offer=(%s) ;;"):format(pattern, offer or "")
  end
  for _, name in ipairs(names) do
    local forms = {}
    for index, option in ipairs(arguments.optionsOf(verbs[name])) do
      forms[index] = "--" .. option.long
      if option.value then
        local short = option.short and (' | "%s -%s "*'):format(name, option.short) or ""
        add(('"%s --%s "*%s'):format(name, option.long, short), valuesOf(option))
      end
    end
    add(('"%s "*" -"*'):format(name), forms)
    add(('"%s "*'):format(name), argumentsOf(verbs[name]))
  end
  return BASH:format(quote(table.concat(names, " ")), table.concat(cases, "\n"))
end

local ZSH = [[
#compdef moonbox
_moonbox() {
  if ((CURRENT == 2)); then
    local -a verbs=(
%s
    )
    _describe verb verbs
    return
  fi
  shift words
  ((CURRENT--))
  case $words[1] in
%s
  esac
}
if [ "$funcstack[1]" = _moonbox ]; then _moonbox "$@"; else compdef _moonbox moonbox; fi
]]

---@param candidates moonbox.Candidates
---@return string
local function zshAction(candidates)
  return type(candidates) == "table" and "(" .. table.concat(candidates, " ") .. ")"
    or ({ files = "_files", folders = "_files -/" })[candidates]
    or " "
end

---@param option moonbox.CliOption
---@param form string
---@param joint string How a value may be joined to it.
---@return string
local function zshOption(option, form, joint)
  local value = option.value and (":%s:%s"):format(option.value:gsub(":", "\\:"), zshAction(valuesOf(option)))
  local described = "[" .. option.help:gsub("[%[%]\\:]", "\\%0") .. "]"
  return quote(
    (option.repeats and "*" or "") .. form .. (value and joint or "") .. described .. (value or "")
  )
end

---@param names string[]
---@param verbs table<string, moonbox.Verb>
---@return string
local function zsh(names, verbs)
  local summaries, cases = {}, {}
  for index, name in ipairs(names) do
    summaries[index] = "      " .. quote(name .. ":" .. verbs[name].summary)
    local specs = { quote("*:argument:" .. zshAction(argumentsOf(verbs[name]))) }
    for _, option in ipairs(arguments.optionsOf(verbs[name])) do
      specs[#specs + 1] = zshOption(option, "--" .. option.long, "=")
      specs[#specs + 1] = option.short and zshOption(option, "-" .. option.short, "+")
    end
    cases[index] = ("  %s) _arguments -s -S %s ;;"):format(name, table.concat(specs, " \\\n    "))
  end
  return ZSH:format(table.concat(summaries, "\n"), table.concat(cases, "\n"))
end

local FISH = [[
function __moonbox_verb_is
    set -l words (commandline -opc)
    test "$words[2]" = $argv[1]; and not contains -- -- $words
end
complete -c moonbox -f
]]

---@param text string
---@return string
local function fishQuote(text)
  return "'" .. text:gsub("[\\']", "\\%0") .. "'"
end

---@param candidates moonbox.Candidates
---@return string
local function fishOffer(candidates)
  return type(candidates) == "table" and " -f -a " .. fishQuote(table.concat(candidates, " "))
    or ({ files = " -F", folders = " -f -a '(__fish_complete_directories)'" })[candidates]
    or " -f"
end

---@param names string[]
---@param verbs table<string, moonbox.Verb>
---@return string
local function fish(names, verbs)
  local lines = { FISH }
  for _, name in ipairs(names) do
    local start = ("complete -c moonbox -n '__moonbox_verb_is %s'"):format(name)
    lines[#lines + 1] = ("complete -c moonbox -n __fish_use_subcommand -a %s -d %s\n"):format(
      name,
      fishQuote(verbs[name].summary or "")
    )
    lines[#lines + 1] = start .. fishOffer(argumentsOf(verbs[name])) .. "\n"
    for _, option in ipairs(arguments.optionsOf(verbs[name])) do
      lines[#lines + 1] = ("%s -l %s%s%s -d %s\n"):format(
        start,
        option.long,
        option.short and " -s " .. option.short or "",
        option.value and " -r" .. fishOffer(valuesOf(option)) or "",
        fishQuote(option.help)
      )
    end
  end
  return table.concat(lines)
end

---@param shell string
---@return string? # Nil for an unknown shell.
function completion.script(shell)
  local write = ({ bash = bash, zsh = zsh, fish = fish })[shell]
  return write and write(help.verbs())
end

return completion
