---Parses a verb's command line from the same table that its help is written from.
local errors = require "moonbox.errors"
local tables = require "moonbox.tables"

local arguments = {}

---@class moonbox.CliOption
---@field long string
---@field short? string
---@field value? string The name of its value. Without one it is a switch.
---@field repeats? boolean
---@field help string

---@type moonbox.CliOption
arguments.file =
  { long = "file", short = "f", value = "FILE", help = "the definition (default: ./sandbox.lua, if trusted)" }
---@type moonbox.CliOption
arguments.provider = { long = "provider", value = "NAME", help = "use this provider instead" }
---@type moonbox.CliOption
arguments.json = { long = "json", help = "print JSON" }

---@type moonbox.CliOption[]
local sandboxOptions = {
  arguments.file,
  { long = "session", short = "s", value = "NAME", help = "the session (default: $MOONBOX_SESSION)" },
  { long = "id", value = "ID", help = "a sandbox by its id, as `moonbox ls` shows it" },
  arguments.provider,
}

---@param verb moonbox.Verb
---@return moonbox.CliOption[]
function arguments.optionsOf(verb)
  local all = tables.joined(verb.sandbox and sandboxOptions or {}, verb.options or {})
  all[#all + 1] = { long = "help", short = "h", help = "show this help" }
  return all
end

---@param message string
---@param hint? string
function arguments.misuse(message, hint)
  local failure = errors.new("invalid_options", message, hint) --[[@as table]]
  failure.usage = true
  error(failure)
end

---@param options { timeout?: string }
---@return integer? ms
function arguments.timeout(options)
  if options.timeout then
    local duration = require "moonbox.duration"
    return duration.parse(options.timeout)
      or arguments.misuse(("--timeout must be %s, not %q"):format(duration.expected, options.timeout))
  end
end

---@param known moonbox.CliOption[]
---@param form "long"|"short"
---@param name string
---@param verbName string
---@return moonbox.CliOption
local function find(known, form, name, verbName)
  local names = {}
  for index, option in ipairs(known) do
    if option[form] == name then
      return option
    end
    names[index] = option.long
  end
  local guess = form == "long" and require("moonbox.diagnose").guess(name, names, "--%s")
  local hint = ("see `moonbox %s --help`"):format(verbName)
  if guess == "" and require("moonbox.options").rules[name] then
    hint = ('in a sandbox.lua, write backend = moonbox.backend("native", { %s = ... })'):format(name)
  end
  local written = (form == "long" and "--" or "-") .. name
  error(arguments.misuse(("%s has no option %s%s"):format(verbName, written, guess or ""), hint))
end

---@param argv string[] Starts with the verb.
---@param verb moonbox.Verb
---@return table options By long name.
---@return string[] rest
function arguments.parse(argv, verb)
  local known, options, rest, index = arguments.optionsOf(verb), {}, {}, 2

  ---@param option moonbox.CliOption
  ---@param value? string
  local function take(option, value)
    if option.value and not value then
      index = index + 1
      value = argv[index] or arguments.misuse(("--%s needs a value: %s"):format(option.long, option.value))
    elseif not option.value and value then
      arguments.misuse(("--%s takes no value"):format(option.long))
    end
    if option.repeats then
      options[option.long] = options[option.long] or {}
      table.insert(options[option.long], value)
    elseif option.value and options[option.long] then
      arguments.misuse(("--%s is given twice"):format(option.long))
    else
      options[option.long] = value or true
    end
  end

  while argv[index] do
    local word = argv[index]
    if word == "--" or (verb.ownArguments and not word:find "^%-.") then
      table.move(argv, word == "--" and index + 1 or index, #argv, #rest + 1, rest)
      break
    elseif word:find "^%-%-" then
      local name, equals, value = word:match "^%-%-([^=]*)(=?)(.*)$"
      take(find(known, "long", name, argv[1]), equals == "=" and value or nil)
    elseif word:find "^%-." then
      for position = 2, #word do
        local option = find(known, "short", word:sub(position, position), argv[1])
        take(option, option.value and position < #word and word:sub(position + 1) or nil)
        if option.value then
          break
        end
      end
    else
      rest[#rest + 1] = word
    end
    index = index + 1
  end

  if not options.help and (#rest < (verb.least or 0) or #rest > (verb.most or verb.least or 0)) then
    local problem = #rest < (verb.least or 0) and "needs more arguments"
      or ("does not take %q"):format(rest[#rest])
    local isSession = verb.sandbox and not (verb.usage or options.session or options.id)
    arguments.misuse(
      argv[1] .. " " .. problem,
      isSession and "name a sandbox with -s SESSION or --id ID"
        or ("usage: moonbox %s [OPTION]... %s"):format(argv[1], verb.usage or "")
    )
  end
  return options, rest
end

return arguments
