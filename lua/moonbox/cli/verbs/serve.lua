local arguments = require "moonbox.cli.arguments"
local interrupts = require "moonbox.cli.interrupts"

local DEFAULT_ADDRESS = "127.0.0.1:7878"
local NAME = "^%w[%w._-]*$"

---@param options table
---@param name string
---@param least integer
---@return integer?
local function count(options, name, least)
  local text = options[name]
  local number = text and #text <= 9 and text:find "^%d+$" and math.tointeger(tonumber(text))
  if text and not (number and number >= least) then
    arguments.misuse(("--%s takes a whole number of at least %d, not %s"):format(name, least, text))
  end
  return number or nil
end

---@param address string
---@return string host
---@return string port
local function splitAddress(address)
  local host, port = address:match "^%[(.+)%]:(%d+)$"
  if not host then
    host, port = (address:find ":" and address or ":" .. address):match "^([^:]*):(%d+)$"
  end
  if not host or tonumber(port) > 65535 then
    arguments.misuse(("--listen %s is not HOST:PORT, [IPV6]:PORT or PORT"):format(address))
  end
  return host ~= "" and host or "127.0.0.1", port
end

---@param options table
---@return table<string, moonbox.Definition>
local function loadTemplates(options)
  local target = require "moonbox.cli.target"
  local templates = { base = target.definition(options) }
  for _, text in ipairs(options.template or {}) do
    local name, file = text:match "^([^=]*)=(.+)$"
    if not (name and name:find(NAME)) then
      arguments.misuse(("--template %s is not NAME=FILE"):format(text))
    elseif templates[name] then
      arguments.misuse(("there is a template %s already"):format(name), "-f gives the template base")
    end
    templates[name] = target.definition { file = file, provider = options.provider }
  end
  for _, definition in pairs(templates) do
    definition:check()
  end
  return templates
end

---Returns at the first signal that asks for an end. A second one ends moonbox at once.
---@return fun() wait
local function listenForStop()
  local asked, event = false, require("moonbox.core.task").event()
  for _, signal in ipairs { interrupts.SIGHUP, interrupts.SIGINT, interrupts.SIGTERM, interrupts.SIGPIPE } do
    require("moonbox.core.signals").catch(signal, false) -- no request is broken into
  end
  function interrupts.handler(signal)
    if signal ~= interrupts.SIGPIPE then
      if asked then
        os.exit(128 + signal)
      end
      asked = true
      event:wake()
    end
  end
  return function()
    while not asked do
      event:wait()
    end
  end
end

---@type moonbox.Verb
return {
  summary = "serve sandboxes over HTTP, with E2B's API",
  details = "Prints the three variables that point an E2B SDK at it. The key is $MOONBOX_API_KEY, or else\n"
    .. "one that it makes and keeps. Sandboxes and their processes outlast the server.",
  options = {
    {
      long = "listen",
      value = "ADDR",
      help = "HOST:PORT, or PORT on loopback (default: " .. DEFAULT_ADDRESS .. ")",
    },
    arguments.file,
    {
      long = "template",
      value = "NAME=FILE",
      repeats = true,
      help = "another definition, under this templateID",
    },
    arguments.provider,
    {
      long = "ready",
      value = "N",
      help = "sandboxes to keep ready for each template (default: 2, if local)",
    },
    { long = "name", value = "NAME", help = "tells apart servers that share MOONBOX_HOME" },
    { long = "max-sandboxes", value = "N", help = "refuse to create more (default: 1000)" },
    { long = "max-connections", value = "N", help = "refuse connections beyond (default: 2048)" },
    { long = "max-upload", value = "MIB", help = "refuse a larger upload (default: 16384)" },
  },
  main = function(options)
    local name = options.name or "default"
    if #name > 64 or not name:find(NAME) then
      arguments.misuse(("--name %s is not up to 64 letters, digits and . _ -"):format(name))
    end
    local host, port = splitAddress(options.listen or DEFAULT_ADDRESS)
    require("moonbox.serve").run({
      name = name,
      folder = require("moonbox.paths").home() .. "/servers/" .. name,
      host = host,
      port = port,
      ready = count(options, "ready", 0),
      mostSandboxes = count(options, "max-sandboxes", 1) or 1000,
      mostConnections = count(options, "max-connections", 1) or 2048,
      mostUploadBytes = (count(options, "max-upload", 1) or 16384) << 20,
      templates = loadTemplates(options),
    }, listenForStop)
  end,
}
