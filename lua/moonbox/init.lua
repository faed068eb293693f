---The `moonbox` module. Its parts load on first use, so that a plain `run` pays for none of them.
local core = require "moonbox.core.task"
local definition = require "moonbox.definition"
local system = require "moonbox.core.system"

---@class moonbox
---@field json moonbox.json
---@field http moonbox.http
---@field api moonbox.api
---@field fs moonbox.fs
---@field process moonbox.process
---@field errors moonbox.errors
---@field guestPath string The program that a plugin starts to give `connect()` a guest.
---@field secret fun(source: string|(fun(): string?), format?: string): moonbox.Secret
---@field describeProviderContract fun(name: string, factory?: moonbox.ProviderFactory, options?: table)
local moonbox = {
  version = system.version,
  defineSandbox = system.keepCaller(definition.define),
  backend = system.keepCaller(definition.backend),
  load = definition.load,
  registerProvider = require("moonbox.registry").register,
  all = require("moonbox.tasks").all,
  now = core.now,
}

---Lets other tasks run for `ms` milliseconds.
---@param ms number
function moonbox.sleep(ms)
  core.sleep(ms)
end

---Each name's module, and its field there where it is not the module itself.
local parts = {
  json = { "moonbox.core.json" },
  http = { "moonbox.http" },
  api = { "moonbox.api" },
  fs = { "moonbox.host.fs" },
  process = { "moonbox.host.process" },
  errors = { "moonbox.errors" },
  guestPath = { "moonbox.host.guest", "program" },
  secret = { "moonbox.network.secret", "new" },
  describeProviderContract = { "moonbox.contract", "describe" },
}

return setmetatable(moonbox, {
  __index = function(_, name)
    local part = parts[name]
    local module = part and require(part[1])
    return part and part[2] and module[part[2]] or module
  end,
})
