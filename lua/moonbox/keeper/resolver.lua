---Looks up allowed names as the host would.
local core = require "moonbox.core.task"
local extension = require "moonbox.extension.gateway"
local tasks = require "moonbox.tasks"

local resolver = {}

local MOST_AT_ONCE = 64
local MOST_REMEMBERED = 4096
local lifetimesMs = { ["+"] = 30000, ["-"] = 2000, ["!"] = 1000 }

local running, finished = 0, core.event()

---@type table<string, { task: moonbox.Task, expires: number }>
local remembered, rememberedCount = {}, 0

---@param name string
---@param recordType? integer
---@return string?
local function lookUp(name, recordType)
  local answer <close> = extension.resolve(name, recordType)
  return answer:read()
end

---For a gateway in a pod, which cannot use the C library's.
---@param other fun(name: string, recordType?: integer): string?
function resolver.use(other)
  lookUp = other
end

---@param name string
---@param recordType? integer
---@return string outcome "+" where found, "-" where there is no such name, "!" after a failure.
---@return string bytes
local function ask(name, recordType)
  while running >= MOST_AT_ONCE do
    finished:wait()
  end
  running = running + 1
  local ok, result = pcall(lookUp, name, recordType)
  running = running - 1
  finished:wake()
  result = ok and result or "!"
  return result:sub(1, 1), result:sub(2)
end

---@param name string
---@return string[] addresses
---@return boolean isAbsent The name is known not to exist.
function resolver.addresses(name)
  local entry = remembered[name]
  if not entry or core.now() > entry.expires then
    if rememberedCount >= MOST_REMEMBERED then
      remembered, rememberedCount = {}, 0
    end
    entry = { expires = math.huge }
    entry.task = tasks.spawn(function()
      local outcome, bytes = ask(name)
      local found = {}
      for start = 1, #bytes, 16 do
        found[#found + 1] = bytes:sub(start, start + 15)
      end
      entry.expires = core.now() + lifetimesMs[outcome]
      return { found, outcome == "-" }
    end)
    remembered[name], rememberedCount = entry, rememberedCount + 1
  end
  return table.unpack(entry.task:join())
end

---The name server's whole reply, for a record other than an address.
---@param name string
---@param recordType integer
---@return string?
function resolver.records(name, recordType)
  local outcome, bytes = ask(name, recordType)
  return outcome == "+" and bytes or nil
end

return resolver
