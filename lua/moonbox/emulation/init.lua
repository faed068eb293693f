---Answers the guest's protocol for an instance that has only `exec`, `readFile` and `writeFile`.
local Channel = require "moonbox.emulation.channel"
local errors = require "moonbox.errors"

local emulation = {}

---Gives the fields of the last frame, or raises.
---@alias moonbox.emulation.Handler fun(link: moonbox.emulation.Link, fields: table, channel: moonbox.emulation.Channel): table?

---@class moonbox.emulation.Link: moonbox.Transport
---@field plugin moonbox.emulation.Plugin
---@field jobs moonbox.emulation.Job[] By id, while they can be asked about.
---@field lastJob integer
---@field channels table<moonbox.emulation.Channel, true>
---@field private closed boolean
local Link = {}
Link.__index = Link

---The module beside this one that has each request's handler, under the request's name.
local modules = {
  spawn = "commands",
  attach = "commands",
  jobs = "commands",
  input = "commands",
  resize = "commands",
  signal = "commands",
  terminate = "commands",
  hangUp = "commands",
  listening = "commands",
  shutdown = "commands",
  read = "contents",
  write = "contents",
  stat = "files",
  list = "files",
  makeDirectory = "files",
  rename = "files",
  remove = "files",
  symlink = "files",
  setAttributes = "files",
}

---@param request string
---@param fields? table
---@return moonbox.emulation.Channel
function Link:open(request, fields)
  if not modules[request] then
    errors.raise(
      "capability_unsupported",
      ("the request %s needs connect, which the provider %s lacks"):format(request, self.plugin.name)
    )
  end
  ---@type moonbox.emulation.Handler
  local handler = require("moonbox.emulation." .. modules[request])[request]
  return Channel.new(self.channels, fields and fields.window, function(channel)
    return handler(self, fields or {}, channel)
  end)
end

---@return boolean
function Link:isOpen()
  return not self.closed
end

function Link:close()
  self.closed = true
  for channel in pairs(self.channels) do
    channel:close()
  end
  self.plugin:setFollowing(false)
end

Link.__close = Link.close

---@param sandbox moonbox.Sandbox
---@return moonbox.Transport
function emulation.new(sandbox)
  -- Handles on processes outlast `sb:shutdown()`, so their jobs pass to the next link.
  local previous = sandbox._emulation or { jobs = {}, lastJob = 0 }
  sandbox._emulation = setmetatable({
    plugin = require("moonbox.emulation.plugin").new(sandbox),
    jobs = previous.jobs,
    lastJob = previous.lastJob,
    channels = {},
    closed = false,
  }, Link)
  sandbox._emulation.plugin:setFollowing(true)
  return sandbox._emulation
end

return emulation
