---The texts of `--help`, written from the tables that parse the command line.
local arguments = require "moonbox.cli.arguments"
local output = require "moonbox.cli.output"

local help = {}

help.SYNOPSIS = "VERB [-f FILE] [-s SESSION | --id ID] [--provider NAME] ..."

---The verbs that users see, by name.
---@return string[] names
---@return table<string, moonbox.Verb> verbs
function help.verbs()
  local names, verbs = {}, {}
  for _, name in ipairs(require("moonbox.core.modules").list "moonbox.cli.verbs.") do
    local verb = require("moonbox.cli.verbs." .. name)
    if verb.summary then
      names[#names + 1], verbs[name] = name, verb
    end
  end
  return names, verbs
end

---@param name string
---@param verb moonbox.Verb
---@return string
function help.usage(name, verb)
  return ("moonbox %s [OPTION]...%s"):format(name, verb.usage and " " .. verb.usage or "")
end

---@param verb moonbox.Verb
---@return string
function help.description(verb)
  return (verb.summary or ""):gsub("^%l", string.upper)
    .. "."
    .. (verb.details and "\n" .. verb.details or "")
end

---@param name string
---@param verb moonbox.Verb
function help.ofVerb(name, verb)
  io.write("usage: ", help.usage(name, verb), "\n\n", help.description(verb), "\n\n")
  local rows = {}
  for index, option in ipairs(arguments.optionsOf(verb)) do
    local forms = (option.short and "-" .. option.short .. ", " or "    ") .. "--" .. option.long
    rows[index] = { "  " .. forms .. (option.value and " " .. option.value or ""), option.help }
  end
  io.write(output.columns(rows))
end

---@return string
local function overview()
  local names, verbs = help.verbs()
  local rows = {}
  for index, name in ipairs(names) do
    rows[index] = { "  " .. name, verbs[name].summary }
  end
  return ("usage: moonbox %s\n\n"):format(help.SYNOPSIS)
    .. "Runs commands in isolated sandboxes that keep their files.\n\n"
    .. output.columns(rows)
    .. "\n`moonbox VERB --help` tells more. To start: moonbox run -s demo -c 'echo hi'\n"
end

local otherToolsVerbs =
  { exec = "run", create = "run", start = "run", delete = "rm", destroy = "rm", remove = "rm" }

---@param argv string[]
---@return integer?
function help.withoutVerb(argv)
  local word = argv[1]
  local names, verbs = help.verbs()
  if word == "--version" or word == "-V" or word == "version" then
    print("moonbox " .. require("moonbox.core.system").version)
  elseif word == "help" and verbs[argv[2]] then
    help.ofVerb(argv[2], verbs[argv[2]])
  elseif word == "--help" or word == "-h" or word == "help" then
    io.write(overview())
  elseif not word then
    io.stderr:write(overview())
    return 2
  elseif word:find "^%-" then
    arguments.misuse(("the verb comes first, before %s"):format(word), "`moonbox --help` lists the verbs")
  else
    local guess = require("moonbox.diagnose").guess(otherToolsVerbs[word] or word, names, '"%s"')
    arguments.misuse(('there is no verb "%s"%s'):format(word, guess), "`moonbox --help` lists the verbs")
  end
end

return help
