---The command line. Each verb is a module in `verbs/`.
local errors = require "moonbox.errors"
local interrupts = require "moonbox.cli.interrupts"
local tasks = require "moonbox.tasks"

---@class moonbox.Verb
---@field summary? string Without one the verb is not listed.
---@field usage? string What follows the verb's name.
---@field details? string
---@field options? moonbox.CliOption[]
---@field sandbox? boolean Takes -f, -s, --id and --provider.
---@field choices? string[] The words that completion offers as arguments.
---@field least? integer How many arguments it needs.
---@field most? number
---@field ownArguments? boolean Options end at the first argument.
---@field exitsAsCommand? boolean Its own failures give status 125.
---@field runsFinalizers? boolean Closes the Lua state at the end, which takes time.
---@field main fun(options: table, arguments: string[]): integer?

local STATUS_FAILED, STATUS_USAGE, STATUS_OWN_FAILURE = 1, 2, 125
local exitNow = os.exit -- `script` replaces it

---Code is never loaded from the working directory by accident.
---@param searchPath string
---@return string
local function absoluteOnly(searchPath)
  return ((";" .. searchPath):gsub(";[^/;][^;]*", ""):sub(2))
end

---@param module string
---@return function?
local function searchExtension(module)
  local name = module:match "^moonbox%.extension%.(%w+)$"
  if not name then
    return nil
  end
  local open, problem =
    package.loadlib(require("moonbox.paths").installed(name .. ".so"), "moonbox_extension_open")
  return open
    or error(
      errors.new(
        "unavailable",
        ("cannot load moonbox's %s part: %s"):format(name, problem),
        "install moonbox again"
      )
    )
end

---@param name? string
---@return moonbox.Verb?
local function findVerb(name)
  local loader = name and name:find "^%l+$" and package.searchers[2]("moonbox.cli.verbs." .. name)
  return loader and loader() or nil
end

---@param failure any
---@param verb? moonbox.Verb
---@return integer
local function conclude(failure, verb)
  if errors.is(failure) and failure.signal then
    return 128 + failure.signal
  end
  require("moonbox.messages").report(failure)
  if type(failure) == "table" and failure.exitStatus then
    return failure.exitStatus
  elseif verb and verb.exitsAsCommand then
    return STATUS_OWN_FAILURE
  end
  return type(failure) == "table" and failure.usage and STATUS_USAGE or STATUS_FAILED
end

local function cleanUp()
  local scoped, janitor = package.loaded["moonbox.scoped"], package.loaded["moonbox.janitor"]
  if scoped then
    scoped.drain()
  end
  if janitor then
    janitor.release()
  end
end

---@param argv string[]
---@return fun(): integer # The first task.
return function(argv)
  return function()
    package.path, package.cpath = absoluteOnly(package.path), absoluteOnly(package.cpath)
    table.insert(package.searchers, 3, searchExtension)
    local verb = findVerb(argv[1])
    interrupts.start()
    local ok, result = tasks.try(function()
      if not verb then
        return require("moonbox.cli.help").withoutVerb(argv)
      end
      local options, arguments = require("moonbox.cli.arguments").parse(argv, verb)
      if options.help then
        return require("moonbox.cli.help").ofVerb(argv[1], verb)
      end
      return verb.main(options, arguments)
    end)
    local status = ok and (result or 0) or conclude(result, verb)
    tasks.shielded(cleanUp)
    local flushed, problem = io.stdout:flush()
    if not flushed and status == 0 and not tostring(problem):find "Broken pipe" then
      status = conclude("cannot write the output: " .. problem, verb)
    end
    if not (verb and verb.runsFinalizers) then
      exitNow(status)
    end
    return status
  end
end
