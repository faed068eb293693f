local arguments = require "moonbox.cli.arguments"
local errors = require "moonbox.errors"
local fs = require "moonbox.core.fs"

---@class moonbox.Finding
---@field check string
---@field ok boolean
---@field required boolean
---@field message string
---@field hint? string

---@return string
local function checkState()
  local home = require("moonbox.paths").home()
  local probe = home .. "/probe-" .. require("moonbox.core.system").randomHex(8)
  require("moonbox.state").write(probe, {})
  fs.remove(probe)
  return home .. " is writable"
end

---@return string
local function checkGuest()
  local program = require("moonbox.host.guest").program
  if not fs.stat(program, true) then
    errors.raise("not_found", program .. " is missing", "install moonbox again")
  end
  return program
end

---Only a sandbox that costs nothing is really started.
---@param name string
---@param configured? moonbox.Provider With the options of the definition in use.
---@return string
local function checkProvider(name, configured)
  local definitions = require "moonbox.definition"
  local provider = configured or definitions.bare(name).provider
  local remarks = { provider.doctor and provider.doctor() or nil }
  if provider.capabilities.endsWithCaller then
    local began = require("moonbox.core.task").now()
    local sandbox <close> =
      require("moonbox.scoped").create(definitions.bare(name, { allowUnenforcedEgress = true }), {}, true)
    local result = sandbox:run { command = "echo ok", timeoutMs = 10000 }
    if result.stdout ~= "ok\n" then
      errors.raise("exec_failed", "a trial command failed: " .. result.stderr)
    end
    table.insert(remarks, 1, ("ran a command in %.1f ms"):format(require("moonbox.core.task").now() - began))
  end
  return #remarks > 0 and table.concat(remarks, "; ") or "loads"
end

---@param options table
---@return moonbox.Finding[]
local function examine(options)
  local findings, registry = {}, require "moonbox.registry"
  local function check(name, required, body, ...)
    local ok, result = pcall(body, ...)
    if errors.is(result, "cancelled") then
      error(result)
    end
    local failure = errors.is(result) and result or { message = tostring(result) }
    findings[#findings + 1] =
      { check = name, ok = ok, required = required, message = failure.message, hint = failure.hint }
  end
  check("state", true, checkState)
  check("guest", true, checkGuest)
  local inUse, configured = options.provider or "native", nil
  check("definition", true, function()
    local definition = require("moonbox.cli.target").definition(options)
    inUse, configured = definition.providerName, definition.provider
    definition:check()
    return (definition.file or "none, so the defaults") .. ", on " .. inUse
  end)
  for _, failure in ipairs(require("moonbox.plugins").load()) do
    check("plugin", true, error, failure, 0)
  end
  for _, name in ipairs(registry.names()) do
    check("provider " .. name, name == inUse, checkProvider, name, name == inUse and configured or nil)
  end
  return findings
end

---@type moonbox.Verb
return {
  summary = "check that this machine can run sandboxes",
  details = "Exits with 1 if the provider in use cannot.",
  options = { arguments.file, arguments.provider, arguments.json },
  main = function(options)
    local findings, status = examine(options), 0
    for _, finding in ipairs(findings) do
      status = not finding.ok and finding.required and 1 or status
      if not options.json then
        local verdict = finding.ok and "ok  " or finding.required and "FAIL" or "no  "
        local text = ("%s  %s: %s"):format(verdict, finding.check, finding.message)
        print(
          require("moonbox.messages").printable(text .. (finding.hint and "\n      " .. finding.hint or ""))
        )
      end
    end
    if options.json then
      require("moonbox.cli.output").json(findings)
    end
    return status
  end,
}
