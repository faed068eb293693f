---The bridge Worker of @cloudflare/sandbox 0.12. Any request for an id starts a container, and one
---that has slept comes back empty, so marks on its disk tell whether it is still the same.
local base64 = require "moonbox.extension.base64"
local hosted = require "moonbox.hosted"
local instanceTypes = require "moonbox.providers.cloudflare.instance_types"
local moonbox = require "moonbox"

---@class moonbox.cloudflare.Bridge: moonbox.tracked.Service
---@field options table
---@field client moonbox.api.Client
local Bridge = {}
Bridge.__index = Bridge

local HINT = "deploy the bridge Worker of @cloudflare/sandbox, and set CLOUDFLARE_SANDBOX_WORKER_URL and "
  .. "CLOUDFLARE_SANDBOX_API_KEY"
local ANSWER_BYTES = 3 << 20
local COMMAND_MS, SILENCE_MS = 55000, 120000

---Several, since a cleaned /tmp must not get the sandbox removed.
local MARKS = { "/tmp/.moonbox-disk", "/var/tmp/.moonbox-disk", "/dev/shm/.moonbox-disk" }
local LOST = "moonbox: the disk is new"
local GUARD = ("[ -e %s ] || { echo '%s'; exit; }\n"):format(table.concat(MARKS, " ] || [ -e "), LOST)

---The pool turns a request away before it reaches a container.
---@param failure moonbox.api.Failure
local function explain(failure)
  local code = type(failure.data) == "table" and failure.data.code
  failure.untouched = failure.untouched or code == "capacity_exceeded" or code == "pool_error"
end

---@param context moonbox.ProviderContext
---@return moonbox.cloudflare.Bridge
function Bridge.new(context)
  local url = hosted.variable(context, "CLOUDFLARE_SANDBOX_WORKER_URL")
    or hosted.variable(context, "SANDBOX_API_URL")
    or error(moonbox.errors.new("provider_misconfigured", "there is no address of a Cloudflare bridge", HINT))
  local key = hosted.variable(context, "CLOUDFLARE_SANDBOX_API_KEY")
    or hosted.variable(context, "SANDBOX_API_KEY")
  local client = moonbox.api.client {
    name = "Cloudflare",
    url = url,
    headers = { authorization = key and "Bearer " .. key },
    loginHint = key and HINT or "there are no credentials: " .. HINT,
    explain = explain,
  }
  return setmetatable({ options = context.options, client = client }, Bridge)
end

---@param lead table
---@param rest? string
---@return string
local function pathOf(lead, rest)
  return "/v1/sandbox/" .. moonbox.http.escape(lead.id) .. (rest or "")
end

---@param response moonbox.http.Response
---@return string stdout
local function readEvents(response)
  local pieces = {}
  for name, data in moonbox.api.events(response) do
    if name == "exit" then
      return table.concat(pieces)
    elseif name == "error" then
      local _, said = pcall(moonbox.json.decode, data)
      moonbox.errors.raise(
        "unavailable",
        "Cloudflare says: " .. tostring(type(said) == "table" and said.error or data)
      )
    elseif name == "stdout" then
      pieces[#pieces + 1] = base64.decode(data --[[@as string]])
    end
  end
  error(moonbox.errors.new("unavailable", "Cloudflare's answer breaks off"))
end

---@param lead table
---@param command string
---@param repeatable boolean
---@param patienceMs? integer
---@return string stdout
function Bridge:run(lead, command, repeatable, patienceMs)
  local stdout = self.client:consume({
    path = pathOf(lead, "/exec"),
    json = { argv = { "/bin/sh", "-c", command }, timeout_ms = COMMAND_MS },
    action = "cannot run a command",
    repeatable = repeatable,
    patienceMs = patienceMs,
    idleTimeoutMs = SILENCE_MS,
  }, readEvents)
  if stdout:sub(1, #LOST) == LOST then
    pcall(self.remove, self, lead) -- asking has started an empty one
    moonbox.errors.raise(
      "not_found",
      "the sandbox's container has slept or was removed, and its files are gone",
      "connect to the session again for a new sandbox",
      "gone"
    )
  end
  return stdout
end

---It starts nothing yet, so the request can be repeated.
---@return table
function Bridge:create()
  instanceTypes.memoryOf(self.options.instanceType)
  local request =
    { method = "POST", path = "/v1/sandbox", action = "cannot create a sandbox", repeatable = true }
  return {
    id = self.client:call(request).id
      or error(
        moonbox.errors.new("provider_misconfigured", "the Worker gives no id, so it is no bridge", HINT)
      ),
  }
end

---@param lead table
function Bridge:prepare(lead)
  ---@param command string
  ---@return string
  local function run(command)
    return self:run(lead, command, true, math.maxinteger)
  end
  -- A start that is given up half way could complete after the container has been removed.
  require("moonbox.tasks").shielded(self.client.call, self.client, {
    path = pathOf(lead, "/running"),
    action = "cannot start the container",
    timeoutMs = self.options.startupTimeoutMs,
  })
  hosted.makeWorkspace(function(command)
    return run(("touch %s; %s"):format(table.concat(MARKS, " "), command))
  end)
  if self.options.instanceType then
    instanceTypes.check(self.options.instanceType, run "cat /proc/meminfo")
  end
end

---@param lead table
---@return boolean
function Bridge:exists(lead)
  local ok, failure = pcall(self.run, self, lead, GUARD, true)
  ---@cast failure any
  if not (ok or moonbox.errors.is(failure) and failure.reason == "gone") then
    error(failure, 0)
  end
  return ok
end

---@param lead table
function Bridge:remove(lead)
  self.client:call { method = "DELETE", path = pathOf(lead), action = "cannot remove the sandbox" }
end

---The bridge's own file routes reach only /workspace, and its reads pass through text.
---@param lead table
---@return moonbox.Instance
function Bridge:instance(lead)
  local instance = require("moonbox.hosted.textual").instance {
    answerBytes = ANSWER_BYTES,
    run = function(command, repeatable)
      return self:run(lead, GUARD .. command, repeatable)
    end,
    uploadFolder = "/workspace",
    upload = function(path, text)
      self.client:call {
        method = "PUT",
        path = pathOf(lead, "/file" .. path),
        body = text,
        action = "cannot upload",
      }
    end,
  }
  function instance.exposePort(port)
    local path, action = pathOf(lead, "/tunnel/" .. port), ("cannot expose port %d"):format(port)
    return { url = self.client:call({ method = "POST", path = path, action = action, repeatable = true }).url }
  end
  function instance.raw()
    return { id = lead.id, api = self.client }
  end
  return instance
end

return Bridge
