---The users and groups of a sandbox, from its /etc, and the paths that start at a user's home.
local base64 = require "moonbox.extension.base64"
local core = require "moonbox.core.task"
local jobs = require "moonbox.sandbox.jobs"
local paths = require "moonbox.paths"
local refusals = require "moonbox.serve.refusals"

local accounts = {}

local LARGEST_FILE = 1 << 20
local REREAD_AFTER_MS = 1000 -- for an id with no name, of which a listing can have many

---@alias moonbox.serve.AccountFile { readAt: number, rows: table<string|integer, { name: string, home: string }> }

---@type table<moonbox.Sandbox, table<string, moonbox.serve.AccountFile>>
local cache = setmetatable({}, { __mode = "k" })

---@param sandbox moonbox.Sandbox
---@param path string
---@param key string|integer A name, or an id as text or as a number.
---@param staleAfterMs number How old the file must be to be read again for a key that it lacks.
---@return { name: string, home: string }?
local function lookUp(sandbox, path, key, staleAfterMs)
  cache[sandbox] = cache[sandbox] or {}
  local file = cache[sandbox][path]
  if not file or (not file.rows[key] and core.now() - file.readAt >= staleAfterMs) then
    file = { readAt = core.now(), rows = {} }
    for line in (sandbox:readFile(path, { maxBytes = LARGEST_FILE }) or ""):gmatch "[^\n]+" do
      local name, id, rest = line:match "^([^:]+):[^:]*:(%d+):(.*)$"
      if name then
        local row = { name = name, home = rest:match "^[^:]*:[^:]*:(/[^:]*)" or "/" }
        for _, each in ipairs { name, id, tonumber(id) } do
          file.rows[each] = file.rows[each] or row
        end
      end
    end
    cache[sandbox][path] = file
  end
  return file.rows[key]
end

---@param sandbox moonbox.Sandbox
---@param file "passwd"|"group"
---@param id? integer
---@return string?
function accounts.name(sandbox, file, id)
  local row = id and lookUp(sandbox, "/etc/" .. file, id, REREAD_AFTER_MS)
  return row and row.name or id and tostring(id)
end

---@param sandbox moonbox.Sandbox
---@param user? string Default: the sandbox's own.
---@return string
function accounts.home(sandbox, user)
  local name = jobs.user(sandbox, user)
  local row = name and lookUp(sandbox, "/etc/passwd", name, 0)
  if user and not row and user ~= sandbox._instance.soleUser then
    refusals.raise(401, ("the sandbox has no user %s"):format(user))
  end
  return row and row.home or (sandbox._instance.env or {}).HOME or sandbox.workingDirectory
end

---The user that a request names. The header is no credential.
---@param request moonbox.serve.Request
---@return string?
function accounts.userOf(request)
  local encoded = (request.headers.authorization or ""):match "^[Bb]asic +(%S+)$"
  local user = request.query.username or encoded and (base64.decode(encoded) or ""):match "^[^:]*"
  return user ~= "" and user or nil
end

---@param request moonbox.serve.Request
---@param path? string Relative paths and "~" start at the home of the request's user.
---@return string
function accounts.resolve(request, path)
  local home = accounts.home(request.sandbox, request.user)
  path = path or ""
  if path:find "^~[^/]" then
    refusals.raise(400, ("cannot expand %s: only ~ and ~/ are known"):format(path))
  end
  return paths.resolve(path:find "^~" and "." .. path:sub(2) or path, home)
end

return accounts
