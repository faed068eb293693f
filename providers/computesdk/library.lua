---Sandboxes through ComputeSDK. A lead names the package too, so removing one needs no definition.
local Runner = require "moonbox.providers.computesdk.runner"
local hosted = require "moonbox.hosted"
local moonbox = require "moonbox"
local system = require "moonbox.core.system"
local tables = require "moonbox.tables"

---@class moonbox.computesdk.Library: moonbox.tracked.Service
---@field context moonbox.ProviderContext
---@field runners table<table, moonbox.computesdk.Runner> By lead.
local Library = {}
Library.__index = Library

---Without one, most packages have their sandbox removed after five minutes.
local DEFAULT_TTL = "1h"

---Some services cut a command's output at 64 KiB. These do not.
local wholeAnswers = { daytona = true, e2b = true, modal = true }
local LONG_ANSWER_BYTES, SHORT_ANSWER_BYTES = 3 << 20, 60 << 10

---@param context moonbox.ProviderContext
---@return moonbox.computesdk.Library
function Library.new(context)
  return setmetatable({ context = context, runners = setmetatable({}, { __mode = "k" }) }, Library)
end

---The working directory is never searched: a package runs with the user's rights and credentials.
---@return moonbox.computesdk.Choice
function Library:choice()
  local options = self.context.options --[[@as table]]
  local service = (options.service or ""):lower():match "^%s*(%w[%w-]*)%s*$"
    or error(
      moonbox.errors.new(
        "provider_misconfigured",
        options.service and ("%q is not the name of a provider of ComputeSDK"):format(options.service)
          or "the provider computesdk needs MOONBOX_COMPUTESDK_PROVIDER",
        "set MOONBOX_COMPUTESDK_PROVIDER to what follows @computesdk/ in a package's name, such as modal"
      )
    )
  local home = require("moonbox.paths").xdg("XDG_DATA_HOME", ".local/share")
    or require("moonbox.paths").home()
  return {
    service = service,
    packages = options.packages and self.context.resolvePath(options.packages) or home .. "/computesdk",
  }
end

---@param lead table
---@param method string
---@param action string
---@param fields? table
---@param repeatable? boolean Default true.
---@return table
function Library:call(lead, method, action, fields, repeatable)
  self.runners[lead] = self.runners[lead] or Runner.of(lead, self.context.env)
  return (
    self.runners[lead].client:call {
      path = "/" .. method,
      json = tables.copy(fields or {}, { id = lead.id }),
      action = action,
      repeatable = repeatable ~= false,
    }
  )
end

---@param spec moonbox.SandboxSpec
---@return table
function Library:create(spec)
  local lead, options = self:choice(), spec.options --[[@as table]]
  local wanted = tables.copy({
    templateId = options.image,
    timeout = require("moonbox.duration").parse(options.ttl or DEFAULT_TTL),
    ports = (options.ports or {})[1] and options.ports,
    metadata = next(options.labels or {}) and options.labels,
  }, options.createOptions)
  local fields = { options = wanted, waitMs = options.startupTimeoutMs }
  local id = self:call(lead, "create", "cannot create a sandbox", fields, false).id
  return tables.copy(lead, { id = id, expiresAt = system.time() + (tonumber(wanted.timeout) or 0) })
end

---@param lead table
---@param command string
---@param repeatable? boolean
---@return string stdout
function Library:run(lead, command, repeatable)
  return self:call(lead, "run", "cannot run a command", { command = command }, repeatable).stdout
end

---@param lead table
function Library:prepare(lead)
  hosted.makeWorkspace(function(command)
    return self:run(lead, command)
  end)
end

---Where the runner has seen no request, as with gRPC, only time tells a loss from an outage.
---@param lead table
---@return boolean
function Library:exists(lead)
  local answer = self:call(lead, "find", "cannot look for the sandbox")
  if not answer.found and answer.unseen and system.time() < lead.expiresAt then
    moonbox.errors.raise(
      "unavailable",
      ("@computesdk/%s does not find the sandbox running, and does not say why"):format(lead.service),
      "check the credentials and try again, or `moonbox rm` it to start anew"
    )
  end
  return answer.found
end

---@param lead table
function Library:remove(lead)
  self:call(lead, "destroy", "cannot remove the sandbox")
end

---@param lead table
---@return moonbox.Instance
function Library:instance(lead)
  local instance = require("moonbox.hosted.textual").instance {
    answerBytes = wholeAnswers[lead.service] and LONG_ANSWER_BYTES or SHORT_ANSWER_BYTES,
    run = function(command, repeatable)
      return self:run(lead, command, repeatable)
    end,
    uploadFolder = "/tmp",
    upload = function(path, text)
      self:call(lead, "write", "cannot upload", { path = path, text = text })
    end,
  }
  function instance.exposePort(port)
    return { url = self:call(lead, "url", ("cannot expose port %d"):format(port), { port = port }).url }
  end
  function instance.raw()
    return { sandboxId = lead.id, pid = Runner.of(lead, self.context.env).process.pid }
  end
  return instance
end

return Library
