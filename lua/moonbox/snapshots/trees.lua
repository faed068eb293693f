---Runs moonbox-tree, which does all work on trees of files.
local errors = require "moonbox.errors"
local fs = require "moonbox.core.fs"
local state = require "moonbox.state"
local streams = require "moonbox.core.stream"
local tables = require "moonbox.tables"
local tasks = require "moonbox.tasks"

local trees = {}

---@class moonbox.TreeJob
---@field [integer] string The verb, the store, the folder and the names.
---@field options? (string|false)[][] Each is a name and maybe a value. False leaves it out.
---@field purpose string Starts the message of a failure.
---@field output? string A folder that it fills, which is emptied first.
---@field rights? boolean True to work with rights from the start, false never to.
---@field clean? fun(kind: string, path: string, text: string): string Answers core/tree/cleaning.h.

---@param stream moonbox.core.Stream
---@return string
local function readAll(stream)
  return table.concat(tables.collect(stream:chunks()))
end

---As `readAll`, but answers the questions that come first.
---@param output moonbox.core.Stream
---@param input moonbox.core.Stream
---@param clean fun(kind: string, path: string, text: string): string
---@return string
local function converse(output, input, clean)
  local take = require("moonbox.chunks").reader(function()
    return output:read()
  end)
  ---@return string # Cut short, where the program has ended.
  local function text()
    return take((string.unpack("<I4", take(4) .. "\0\0\0\0")))
  end
  local first = take(1)
  while first == "?" do
    local answer = string.pack("<s4", clean(text(), text(), text()))
    pcall(input.write, input, answer) -- a program that has ended says why itself
    first = take(1)
  end
  return first .. take(math.maxinteger)
end

---@param failure any
---@return string?
function trees.reasonOf(failure)
  return errors.is(failure) and failure.reason or nil
end

---@param failure any
---@return boolean
function trees.isDenial(failure)
  return trees.reasonOf(failure) == "EACCES" or trees.reasonOf(failure) == "EPERM"
end

---Removes a path, whoever in a sandbox owns what is below it.
---@param path string
function trees.remove(path)
  if fs.stat(path) then
    require("moonbox.host.rights").remove(path)
  end
end

---@param job moonbox.TreeJob
---@param uidMap? string
---@param gidMap? string
---@return string
local function attempt(job, uidMap, gidMap)
  if job.output then
    for _, name in ipairs(fs.list(job.output) or {}) do
      trees.remove(job.output .. "/" .. name)
    end
    fs.makeDir(job.output, state.PRIVATE_FOLDER)
  end
  local argv = { require("moonbox.paths").installed "moonbox-tree" }
  for _, option in ipairs(job.options or {}) do
    argv[#argv + 1] = option[2] ~= false and "--" .. table.concat(option, "=") or nil
  end
  argv[#argv + 1] = uidMap and "--uid-map=" .. uidMap
  argv[#argv + 1] = gidMap and "--gid-map=" .. gidMap
  tables.append(argv, job)

  local output <close>, outputEnd = streams.pipe()
  local report <close>, reportEnd = streams.pipe()
  local inputEnd, input
  if job.clean then
    inputEnd, input = streams.pipe()
  end
  local _ <close> = input
  local _ <close> = inputEnd
  local process =
    require("moonbox.core.child").spawn { argv = argv, streams = { inputEnd or false, outputEnd, reportEnd } }
  local _ <close> = tasks.defer(function()
    process:kill()
  end)
  outputEnd:close()
  reportEnd:close()
  if inputEnd then
    inputEnd:close()
  end
  local printed = input and converse(output, input, job.clean) or readAll(output)
  if process:wait().exitCode ~= 0 then
    local reason, message = readAll(report):match "^(%w+)\n(.*)\n$"
    errors.raise("io_failed", job.purpose .. ": " .. (message or "its process was killed"), nil, reason)
  end
  return printed
end

---Gives the program's output. Files that are closed to their own owner get a second try, with rights.
---@param job moonbox.TreeJob
---@return string
function trees.run(job)
  local ok, first
  if not job.rights then
    ok, first = pcall(attempt, job)
    if ok then
      return first
    elseif job.rights == false or not trees.isDenial(first) then
      error(first, 0)
    end
  end
  local uidMap, gidMap = require("moonbox.host.rights").maps(true)
  if first and not uidMap then
    error(first, 0)
  end
  local done, second = pcall(attempt, job, uidMap, gidMap)
  if not done and first and trees.reasonOf(second) == "RIGHTS" then
    first.hint = "let its owner read it; this host has no user namespaces, which would get around that"
    error(first, 0)
  end
  return done and second or error(second, 0)
end

---What `save` and `check` print.
---@param printed string
---@return string? digest
---@return integer weight How long a copy takes, in small files.
function trees.summary(printed)
  local digest, weight = printed:match "^(%x+) (%d+)"
  return digest, math.tointeger(tonumber(weight or "0")) --[[@as integer]]
end

return trees
