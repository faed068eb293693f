---What providers of hosted services build on.
local errors = require "moonbox.errors"
local labels = require "moonbox.hosted.labels"
local tables = require "moonbox.tables"

local hosted = { CLAIM = labels.CLAIM, EDIT = labels.EDIT }

---A sandbox as its service describes it. A plugin may add fields.
---@class moonbox.hosted.Remote
---@field id string
---@field key? string The service's own name for it, where that is not the id.
---@field labels? table<string, string>
---@field state string
---@field policy? moonbox.NetworkPolicy The one in force, less its headers.
---@field edit? string The last that `setNetwork` was given, kept where the sandbox cannot change it.

---@class moonbox.hosted.Service
---@field lookup fun(self: any, id: string, key?: string): moonbox.hosted.Remote? Does not wake it.
---@field list fun(self: any): moonbox.hosted.Remote[]
---@field create fun(self: any, id: string, spec: moonbox.SandboxSpec, labels: table<string, string>): moonbox.hosted.Remote Raises already_exists where another caller came first.
---@field remove fun(self: any, id: string, claim?: string, key?: string) Can be repeated. Given a claim, it spares a sandbox with another.
---@field instance fun(self: any, remote: moonbox.hosted.Remote): moonbox.Instance Sends nothing.
---@field setNetwork? fun(self: any, remote: moonbox.hosted.Remote, policy: moonbox.NetworkPolicy, edit?: string) Without an edit, the last one stays.
---@field prepare fun(self: any, instance: moonbox.Instance, remote: moonbox.hosted.Remote) Waits until a new sandbox answers, and makes its working directory.

---Makes a provider of a service that can create, find, list and remove sandboxes with labels.
---@param context moonbox.ProviderContext
---@param service fun(): moonbox.hosted.Service Raises where there are no credentials.
---@param fields table The rest of the provider: `capabilities`, `options`, `checkPolicy` and so on.
---@return moonbox.Provider
function hosted.provider(context, service, fields)
  local Fleet = require "moonbox.hosted.fleet"
  local fleet = Fleet.new(context, service)
  ---@param method function
  ---@return function
  local function bound(method)
    return function(...)
      return method(fleet, ...)
    end
  end
  return tables.copy(fields, {
    get = bound(Fleet.get),
    find = bound(Fleet.find),
    list = bound(Fleet.list),
    destroy = bound(Fleet.destroy),
    records = { load = bound(Fleet.load), save = bound(Fleet.save) },
    state = function(id)
      return (fleet:lookup(id) or { state = "gone" }).state
    end,
  })
end

---Puts `make` off until its result is first needed, since a definition must load without credentials.
---@generic T
---@param make fun(): T
---@return fun(): T
function hosted.once(make)
  local made
  return function()
    made = made or make()
    return made
  end
end

---A variable of the host, unless it is blank.
---@param context moonbox.ProviderContext
---@param name string
---@return string?
function hosted.variable(context, name)
  return (context.env[name] or ""):match "^%s*(.*%S)"
end

---@param service string
---@param id string
---@param claim? string That of the sandbox which has the name. Without one it is not moonbox's.
function hosted.refuseTakenName(service, id, claim)
  local code = claim and "already_exists" or "provider_misconfigured"
  errors.raise(code, ("%s has another sandbox named %s"):format(service, id))
end

---Many images have no /workspace, and a user who needs sudo to make it.
local MAKE_WORKSPACE = [[
{ mkdir -p /workspace && [ -w /workspace ] || sudo -n install -d -o "$(id -u)" -g "$(id -g)" /workspace; } 2>&1 &&
  echo ready]]

---@param run fun(command: string): string Gives its stdout.
function hosted.makeWorkspace(run)
  local said = run(require("moonbox.shell").join { "/bin/sh", "-c", MAKE_WORKSPACE })
  if not said:find "ready%s*$" then
    errors.raise(
      "io_failed",
      "cannot make /workspace: " .. said:match("[^\n]*"):sub(1, 200),
      "use an image whose user can write there"
    )
  end
end

return hosted
