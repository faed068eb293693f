---A definition is host code. One that moonbox finds by itself runs only while each of its files is
---what the user trusted.
local errors = require "moonbox.errors"
local fs = require "moonbox.core.fs"
local paths = require "moonbox.paths"
local state = require "moonbox.state"
local system = require "moonbox.core.system"
local tables = require "moonbox.tables"

local trust = {}

---@param definitionFile string
---@return string
local function recordPath(definitionFile)
  return paths.home() .. "/trust/" .. system.sha256(definitionFile) .. ".json"
end

---@param definitionFile string
---@return table<string, string> # The digest of each trusted file, by the digest of its path.
local function trustedFiles(definitionFile)
  return tables.orEmpty((errors.orNil(state.read, recordPath(definitionFile)) or {}).files)
end

---A guard for `moonbox.source`. It asks `decide` about a file that is new or has changed, and
---remembers a yes.
---@param definitionFile string
---@param decide? fun(path: string, changed: boolean): boolean
---@return fun(path: string, text: string)
function trust.guard(definitionFile, decide)
  local files = trustedFiles(definitionFile)
  return function(path, text)
    local key, digest = system.sha256(path), system.sha256(text)
    if files[key] == digest then
      return
    end
    local changed = files[key] ~= nil
    if not (decide and decide(path, changed)) then
      local others = path == definitionFile and "" or " " .. path
      errors.raise(
        "authentication",
        path .. (changed and " has changed since it was trusted" or " is not trusted"),
        ("a definition runs on the host as you: read it, then run `moonbox trust%s`, or name it with -f"):format(
          others
        )
      )
    end
    files[key] = digest
    state.write(recordPath(definitionFile), { files = files })
  end
end

---@param definitionFile string
function trust.revoke(definitionFile)
  fs.remove(recordPath(definitionFile))
end

return trust
