---What a sandbox's gateway decided: one JSON object a line, in a file that is begun anew when full.
local errors = require "moonbox.errors"
local fs = require "moonbox.core.fs"
local json = require "moonbox.core.json"
local state = require "moonbox.state"
local system = require "moonbox.core.system"
local tables = require "moonbox.tables"

local log = {}

---@class moonbox.NetworkDecision
---@field time integer Milliseconds since 1970.
---@field decision "allowed"|"refused"|"failed"
---@field kind "lookup"|"tcp"|"udp"|"request"|"port"
---@field host string
---@field port? integer
---@field method? string
---@field path? string Without its query.
---@field rule? string The part of the policy that decided.
---@field reason? string

local LARGEST_FILE = 4 << 20
local STEP = 16 << 10
local LONGEST_PATH = 512
local lenient = { replaceInvalid = true }

---@param sandboxFolder string
---@return string
local function pathIn(sandboxFolder)
  return sandboxFolder .. "/network/log"
end

---A full disk loses entries, and stops no traffic.
---@param sandboxFolder string
---@return fun(entry: table) write
---@return fun() close
function log.writer(sandboxFolder)
  local path = pathIn(sandboxFolder)
  local file, size = fs.open(path, "a", state.PRIVATE_FILE), assert(fs.stat(path)).size

  ---@param line string
  local function append(line)
    if size > LARGEST_FILE then
      fs.rename(path, path .. ".old")
      file:close()
      file, size = fs.open(path, "a", state.PRIVATE_FILE), 0
    end
    size = size + #line
    file:write(line)
  end

  ---@param entry table
  local function write(entry)
    entry.time, entry.path = system.time(), entry.path and entry.path:sub(1, LONGEST_PATH)
    pcall(append, json.encode(entry, lenient) .. "\n")
  end

  return write, function()
    file:close()
  end
end

---The lines of a log and of the one before it, less many that are too old to matter.
---@param path string
---@param since? integer
---@param timeOf string A pattern that finds a line's time.
---@return fun(): string?
local function linesOf(path, since, timeOf)
  local text = fs.readFile(path, 2 * LARGEST_FILE) or ""
  local start = math.max(#text - STEP, 1)
  while since and start > 1 and (tonumber(text:match(timeOf, start)) or since) >= since do
    start = math.max(2 * start - #text, 1)
  end
  if since and start > 1 then
    text = text:sub(start):gsub("^[^\n]*\n", "")
  elseif not (since and (tonumber(text:match(timeOf)) or since) < since) then
    text = (fs.readFile(path .. ".old", 2 * LARGEST_FILE) or "") .. text
  end
  return text:gmatch "([^\n]*)\n"
end

---What the gateway of the sandbox in this folder has logged.
---@param sandboxFolder string
---@param since? integer
---@return moonbox.NetworkDecision[]
function log.entries(sandboxFolder, since)
  local entries = {}
  for line in linesOf(pathIn(sandboxFolder), since, '"time":(%d+)') do
    local entry = tables.orEmpty(errors.orNil(json.decode, line))
    entries[#entries + 1] = (tonumber(entry.time) or 0) >= (since or 1) and entry or nil
  end
  return entries
end

---@param sandbox moonbox.Sandbox
---@param since? integer Only entries from this time on.
---@return moonbox.NetworkDecision[] # Oldest first.
function log.read(sandbox, since)
  if sandbox._instance.reachOutpost then
    return require("moonbox.keeper.envoy").log(sandbox, since)
  end
  require("moonbox.keeper.remote").catchUp(sandbox._folder)
  local entries, places = {}, {}
  ---@param entry table
  local function add(entry)
    if (tonumber(entry.time) or 0) >= (since or 1) then
      entries[#entries + 1], places[entry] = entry, #entries + 1
    end
  end
  for _, entry in ipairs(log.entries(sandbox._folder, since)) do
    add(entry)
  end
  -- With no gateway the guest refuses look-ups, and notes them.
  local rule, reason = "deny-all", "the policy allows nothing"
  local policy = require("moonbox.network").inForce(sandbox._definition, sandbox._record.network)
  if not require("moonbox.network.policy").allowsNothing(policy) then
    rule, reason = "no gateway", "the sandbox's gateway was not running"
  end
  for line in
    linesOf(
      require(sandbox._instance.plumbing).lookupsFile(sandbox._folder, sandbox),
      since,
      "%f[^\n\0](%d+) "
    )
  do
    local time, host = line:match "^(%d+) ([%w._-]+)$"
    add {
      time = time and math.tointeger(tonumber(time)),
      decision = "refused",
      kind = "lookup",
      host = host,
      rule = rule,
      reason = reason,
    }
  end
  table.sort(entries, function(a, b)
    return a.time < b.time or (a.time == b.time and places[a] < places[b])
  end)
  return entries
end

return log
