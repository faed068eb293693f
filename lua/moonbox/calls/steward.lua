---A process that answers a sandbox's calls whether or not a caller is there. It loads the definition
---for itself, and lives until the guest ends or a caller posts a newer one.
local channels = require "moonbox.companion.channel"
local companion = require "moonbox.companion"
local errors = require "moonbox.errors"
local fs = require "moonbox.core.fs"
local json = require "moonbox.core.json"
local source = require "moonbox.source"
local system = require "moonbox.core.system"

local steward = {}

---@class moonbox.StewardOrder
---@field id string
---@field file string
---@field flags moonbox.Flags
---@field record string In JSON.
---@field note string
---@field needsTrust boolean
---@field environment table<string, string>

local RECONNECT_PAUSE_MS = 200

---A shell changes these by itself.
local volatile = { "_", "PWD", "OLDPWD", "SHLVL" }

---Changes with whatever can change what the functions do.
---@param definition moonbox.Definition
---@return string
local function fingerprint(definition)
  local environment, texts = system.environment(), {}
  for _, name in ipairs(volatile) do
    environment[name] = nil
  end
  for _, path in ipairs(definition.sources or { definition.file }) do
    texts[path] = system.sha256(fs.readFile(path) or "")
  end
  return system.sha256(require("moonbox.identity").canonical { system.version, texts, environment })
end

---Starts a steward, unless the one that the guest has is up to date.
---@param sandbox moonbox.Sandbox
---@param currentNote? string
function steward.post(sandbox, currentNote)
  local definition, streams = sandbox._definition, require "moonbox.core.stream"
  local note, file = fingerprint(definition), definition.file --[[@as string]]
  if note == currentNote then
    return
  end
  local near <close>, far = streams.socketPair()
  do
    local _ <close> = far
    companion.start("steward", far, (require("moonbox.paths").split(file)))
  end
  local reply, refusal = channels.new(near):ask {
    id = sandbox.id,
    file = file,
    flags = definition.flags,
    record = json.encode(sandbox._record),
    note = note,
    needsTrust = source.guard ~= nil,
    environment = system.environment(),
  }
  if not reply then
    refusal = refusal or errors.new("unavailable", "their process has ended")
    errors.raise(refusal.code, "cannot serve the definition's functions: " .. refusal.message, refusal.hint)
  end
end

---Never starts the sandbox where the provider can tell that it is stopped.
---@param definition moonbox.Definition
---@param order moonbox.StewardOrder
---@return moonbox.Transport
local function reach(definition, order)
  local provider = definition.provider
  local sandbox = require("moonbox.sandbox").new(definition, order.id, json.decode(order.record))
  sandbox._neverStarts = true -- a cluster calls it running for a while after its end
  local link = require("moonbox.host.guest").reach(sandbox._folder, definition.options.startupTimeoutMs)
  if link then
    return link
  elseif
    (provider.state and provider.state(order.id) == "stopped")
    or not sandbox:_attach(provider.find or provider.get)
  then
    errors.raise("not_running", "the sandbox has stopped")
  end
  return (require("moonbox.transport").open(sandbox))
end

---A stream to an engine or a cluster can break while the guest lives on.
---@param definition moonbox.Definition
---@param order moonbox.StewardOrder
---@return moonbox.CallServer?
local function reconnect(definition, order)
  local provider = definition.provider
  if not provider.state or provider.ownFiles then
    return nil
  end
  require("moonbox.core.task").sleep(RECONNECT_PAUSE_MS)
  if provider.state(order.id) ~= "running" then
    return nil
  end
  local link = reach(definition, order)
  local question <close> = link:open "offered"
  local current = require("moonbox.transport").expect(question, "done")
  return not current.found and require("moonbox.calls.server").offer(definition, link, order.note) or nil
end

---@param order moonbox.StewardOrder
---@return moonbox.CallServer
local function takeUp(order)
  local definition = companion.loadDefinition(order):_with(order.flags)
  rawset(os, "exit", function()
    error("os.exit would end the other commands too; return { exitCode = N }", 2)
  end)
  return require("moonbox.calls.server").offer(definition, reach(definition, order), order.note)
end

---The steward's own life. Its standard input is a socket to the caller that posted it.
function steward.serve()
  local channel = channels.new(require("moonbox.core.stream").standard(0))
  local order = assert(channel:receive())
  local ok, result = pcall(takeUp, order)
  if not ok then
    channel:send(channels.refusal(result))
    return
  end
  channel:send {}
  local server = result ---@type moonbox.CallServer?
  while server do
    server:run()
    server = not server.link:isOpen() and reconnect(server.definition, order) or nil
  end
end

return steward
