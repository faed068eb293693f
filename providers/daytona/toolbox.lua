---Commands and files, through the API that runs in each Daytona sandbox.
local Spool = require "moonbox.hosted.spool"
local moonbox = require "moonbox"
local tables = require "moonbox.tables"

---@class moonbox.daytona.Toolbox
---@field client moonbox.api.Client
---@field start fun() Raises where the sandbox is gone.
---@field private lacksFirstUpload? boolean
local Toolbox = {}
Toolbox.__index = Toolbox

local ANSWER_BYTES = 6 << 20
local COMMAND_SECONDS = 55

---Daytona's proxy says so with a 400, in words that vary.
---@param failure moonbox.api.Failure
local function explain(failure)
  local message = failure.message:lower()
  if
    failure.status == 400 and (message:find "sandbox started%?" or message:find "sandbox is not running")
  then
    failure.code = "not_running"
  end
end

---@param controlPlane moonbox.api.Client
---@param url string
---@param start fun()
---@return moonbox.daytona.Toolbox
function Toolbox.new(controlPlane, url, start)
  local client = moonbox.api.client(tables.copy(controlPlane, { url = url, explain = explain }))
  return setmetatable({ client = client, start = start }, Toolbox)
end

---Starts a sandbox that has stopped, unless the request only follows a command from before.
---@param method "call"|"bytes"
---@param request moonbox.api.Request
---@param follows? boolean
---@return any
function Toolbox:ask(method, request, follows)
  local ok, result = pcall(self.client[method], self.client, request)
  if ok then
    return result
  elseif follows or not (moonbox.errors.is(result, "not_running") and result.untouched) then
    error(result, 0)
  end
  self.start()
  return (self.client[method](self.client, request))
end

---Daytona mixes stderr into the answer.
---@param command string
---@param options { env?: table<string, string>, repeatable: boolean, follows?: boolean, patienceMs?: integer }
---@return string stdout
function Toolbox:run(command, options)
  return self:ask("call", {
    path = "/process/execute",
    json = { command = command .. " 2>/dev/null", cwd = "/", envs = options.env, timeout = COMMAND_SECONDS },
    action = "cannot run a command",
    repeatable = options.repeatable,
    patienceMs = options.patienceMs,
  }, options.follows).result or ""
end

---Daytona's published API has only the first of these routes, and its current SDK only the second.
---@param path string
---@param bytes string
function Toolbox:upload(path, bytes)
  local sent = self:ask("bytes", {
    path = self.lacksFirstUpload and "/files/upload-v2" or "/files/upload",
    query = { path = path },
    form = { { name = "file", filename = "file", bytes = bytes } },
    action = "cannot write " .. path,
    repeatable = true,
    tolerate = not self.lacksFirstUpload and { 404 } or nil,
  })
  if not sent then
    self.lacksFirstUpload = true
    self:upload(path, bytes)
  end
end

---@return moonbox.Instance
function Toolbox:instance()
  return Spool.instance({
    answerBytes = ANSWER_BYTES,
    run = function(command, options)
      return self:run(command, options)
    end,
    writeFile = function(path, bytes)
      self:upload(path, bytes)
    end,
  }, function(path)
    local request = { path = "/files/download", query = { path = path }, tolerate = { 404 } }
    return self:ask("bytes", tables.copy(request, { action = "cannot read " .. path }))
  end)
end

return Toolbox
