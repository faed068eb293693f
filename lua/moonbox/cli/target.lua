---The definition and the sandbox that a command line names.
local definitions = require "moonbox.definition"
local errors = require "moonbox.errors"
local fs = require "moonbox.core.fs"
local paths = require "moonbox.paths"

local target = {}

target.DEFAULT_FILE = "sandbox.lua"

---@param message string
---@param hint? string
local function misuse(message, hint)
  require("moonbox.cli.arguments").misuse(message, hint)
end

---@param path string
---@param changed boolean
---@return boolean
local function askUser(path, changed)
  local terminal = require "moonbox.core.terminal"
  if not (terminal.isTerminal(0) and terminal.isTerminal(2)) then
    return false
  end
  local question = "%s %s. It runs on the host as you. Trust it? [y/N] "
  io.stderr:write(
    require("moonbox.messages").printable(question:format(path, changed and "has changed" or "is new"))
  )
  local stdin <close> = require("moonbox.core.stream").standard(0)
  local answer = (stdin:read() or ""):lower():match "%S*"
  return answer == "y" or answer == "yes"
end

---The definition of -f, or of ./sandbox.lua if that is trusted. Nil where there is neither.
---@param options { file?: string }
---@param quietly? boolean Never asks about trust.
---@return moonbox.Definition?
function target.definitionFile(options, quietly)
  local file = options.file or fs.realPath(target.DEFAULT_FILE)
  if file and not options.file then
    require("moonbox.source").guard = require("moonbox.trust").guard(file, not quietly and askUser or nil)
  end
  return file and definitions.loadFile(file, true)
end

---For verbs on all sandboxes, which need ./sandbox.lua only for the folder or plugin it may name.
---@param options table
---@return moonbox.Definition?
function target.definitionForListing(options)
  local ok, result = pcall(target.definitionFile, options, true)
  if not ok and options.file then
    error(result, 0)
  elseif not ok then
    require("moonbox.messages").say("./sandbox.lua is left out: " .. errors.messageOf(result))
  end
  local definition = ok and result or options.provider and definitions.bare(options.provider) or nil
  return definition and definition:_with { provider = options.provider }
end

---@param options table
---@return moonbox.Flags
local function flagsOf(options)
  local flags = { provider = options.provider, image = options.image, allow = options.allow }
  local kind, imagePath = (options.image or ""):match "^(%l+):(.+)"
  flags.image = (kind == "tar" or kind == "oci") and kind .. ":" .. paths.resolve(imagePath) or flags.image
  flags.workspace = options.workspace and paths.resolve(options.workspace)
  for index, text in ipairs(options.mount or {}) do
    local source, mountPoint, mode = text:match "^([^:]+):([^:]+):?(%a*)$"
    if not source then
      misuse(("--mount %s is not SRC:DST or SRC:DST:MODE"):format(text))
    end
    flags.mounts = flags.mounts or {}
    flags.mounts[index] =
      { source = paths.resolve(source), mountPoint = mountPoint, mode = mode ~= "" and mode or nil }
  end
  return flags
end

---@param options table
---@return moonbox.Definition
function target.definition(options)
  return (target.definitionFile(options) or definitions.bare(options.provider)):_with(flagsOf(options))
end

---@param options table
---@return string?
function target.session(options)
  if options.session and options.id then
    misuse "give -s or --id, not both"
  end
  return not options.id and (options.session or paths.variable "MOONBOX_SESSION") or nil
end

---@param options table
---@return moonbox.Definition
local function definitionForId(options)
  local inventory, store = require "moonbox.inventory", require "moonbox.store"
  require("moonbox.identity").checkId(options.id)
  local given = target.definitionFile(options)
  for _, place in ipairs(inventory.places(given)) do
    local folder = place.directory .. "/" .. options.id
    local ours = store.isPrivate(folder) and fs.stat(folder)
      or store.isWhole(folder)
      or store.isUnfinished(folder)
    if ours and inventory.isOf(place, options.provider) then
      local record = errors.orNil(store.read, folder) or {}
      return inventory.definitionFor(place, record, given, options.file ~= nil)
    end
  end
  return (given or definitions.bare(options.provider)):_with { provider = options.provider }
end

---@param options table
---@return moonbox.Definition
---@return string id
function target.locate(options)
  local session = target.session(options)
  if options.id then
    return definitionForId(options), options.id
  elseif not session then
    misuse("name a sandbox with -s SESSION or --id ID", "`moonbox ls` lists the sandboxes")
  end
  return require("moonbox.sessions").locate(target.definition(options), session --[[@as string]])
end

---A hint for a session that has no sandbox, where another definition has a session of that name.
---@param options table
---@return string?
function target.namesake(options)
  local session, store = target.session(options), require "moonbox.store"
  for _, place in ipairs(session and require("moonbox.inventory").places() or {}) do
    for _, id in ipairs(fs.list(place.directory) or {}) do
      local record = id:sub(1, 1) ~= "." and errors.orNil(store.read, place.directory .. "/" .. id)
      if record and record.session == session then
        return record.definition
            and ("%s has a session of that name: add -f, or use --id %s"):format(record.definition, id)
          or ("a session of that name was made with no definition: use --id %s"):format(id)
      end
    end
  end
end

---The sandbox, which must exist. It is not woken.
---@param options table
---@return moonbox.Sandbox
function target.find(options)
  local ok, result = pcall(require("moonbox.lifecycle").find, target.locate(options))
  local session = target.session(options)
  if not ok and session and errors.is(result, "not_found") then
    local failure = result --[[@as moonbox.Error]]
    failure.message = ('the session "%s" has no sandbox under this definition'):format(session)
    failure.hint = target.namesake(options) or failure.hint
  end
  return ok and result or error(result, 0)
end

---The sandbox, which must exist, ready for anything but commands.
---@param options table
---@return moonbox.Sandbox
function target.existing(options)
  local sandbox = target.find(options)
  sandbox._onlyObserves = true
  return require("moonbox.lifecycle").wake(sandbox)
end

---The sandbox, which a session makes if need be.
---@param options table
---@param orThrowaway? boolean Where no sandbox is named, makes one that ends with this process.
---@return moonbox.Sandbox
function target.open(options, orThrowaway)
  local session = target.session(options)
  if session then
    return target.definition(options):session(session)
  elseif options.id or not orThrowaway then
    return require("moonbox.lifecycle").wake(target.find(options))
  end
  return require("moonbox.scoped").create(target.definition(options), {}, true)
end

return target
