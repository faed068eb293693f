-- Starts a stand-in for a hosted service (see kit.py), and points moonbox at it and at nothing else.
local harness = require "spec.support.harness"
local moonbox = require "moonbox"
local system = require "moonbox.core.system"
local tables = require "moonbox.tables"

local hosted = {}

-- The vendors' OpenAPI files are not the project's. Without them requests are not checked.
hosted.specs = harness.data .. "/reference/specs"
hosted.hasSpecs = require("moonbox.core.fs").stat(hosted.specs, true) ~= nil

local StandIn = {}
StandIn.__index = StandIn

-- `vendor` has `provider`, whose stand-in is PROVIDER.py here unless it has `standsFor`;
-- `env(url)`, the variables that lead to it; and may have `arguments` for the stand-in and
-- `options` for each backend.
function hosted.start(vendor)
  local script = ("%s/spec/support/hosted/%s.py"):format(harness.root, vendor.standsFor or vendor.provider)
  local argv = tables.joined({ "/usr/bin/python3", "-B", script, hosted.specs }, vendor.arguments or {})
  local self =
    setmetatable(tables.copy(vendor, { process = moonbox.process.spawn { argv = argv }, log = "" }), StandIn)
  self.logger = require("moonbox.tasks").spawn(function()
    for chunk in self.process.stderr:chunks() do
      self.log = self.log .. chunk
    end
  end)
  self.url = "http://127.0.0.1:" .. (self.process:read() or self.logger:join() or error(self.log)):match "%d+"
  self.env = vendor.env(self.url)
  return self
end

function StandIn:stop()
  self.process.stdin:close()
  self.process:wait()
  self.logger:join()
  assert(self.log == "", self.log)
end

function StandIn:__close()
  self:stop()
end

-- Replaces the faults.
function StandIn:inject(...)
  moonbox.http.request { url = self.url .. "/kit/faults", body = moonbox.json.encode { ... } }
end

-- The requests since the last report, and the sandboxes. No request may have broken the vendor's rules.
function StandIn:report()
  local report = moonbox.json.decode(moonbox.http.request({ url = self.url .. "/kit/report" }).body)
  assert(not report.violations[1], table.concat(report.violations, "\n"))
  return report
end

-- The "METHOD /path" of each request that `body` causes.
function StandIn:requestsOf(body)
  self:report()
  body()
  local lines = {}
  for index, request in ipairs(self:report().requests) do
    lines[index] = request.line
  end
  return lines
end

-- A definition in this process. `env` changes the variables that its provider sees.
function StandIn:define(options, fields, env)
  local backend = moonbox.backend(self.provider, tables.copy(self.options or {}, options))
  local variables = tables.copy(tables.copy(system.environment(), self.env), env)
  local registry = require "moonbox.registry"
  local instantiate = registry.instantiate
  local _ <close> = require("moonbox.tasks").defer(function()
    registry.instantiate = instantiate
  end)
  function registry.instantiate(context)
    return instantiate(tables.copy(context, { env = variables }))
  end
  return moonbox.defineSandbox(tables.copy(fields or {}, { backend = backend }))
end

-- Options for harness.cli, as on a machine of its own.
function StandIn:machine(env)
  return { env = tables.copy(tables.copy(self.env, { MOONBOX_HOME = harness.folder() }), env) }
end

-- Arguments that leave out these cases, and the costly ones that try only what blaxel shares with the provider.
function hosted.without(names, arguments)
  local costly = { "32 callers", "glob and grep follow", "a timeout ends the whole tree", "onOutput sees" }
  for _, name in ipairs(tables.joined(costly, names or {})) do
    arguments = tables.joined(arguments or {}, { "--exclude", name })
  end
  return arguments
end

-- Runs the contract suite. Nothing may fail or be left, and only what needs one of `lacking` is skipped.
-- `arguments` may come from hosted.without.
function StandIn:expectContract(lacking, arguments)
  local conformance = require "spec.support.conformance"
  local options = tables.copy(self:machine(), { timeoutMs = 230000 })
  local result =
    harness.cli({ "conformance", "--json", self.provider, table.unpack(arguments or {}) }, options)
  assert(result.stdout ~= "", result.stderr)
  local report = moonbox.json.decode(result.stdout)
  assert(result.exitCode == 0, conformance.lines(report, "failed") .. result.stderr)
  local skipped = conformance
    .lines(report, "skipped")
    :gsub("[^\n]*: the provider lacks (%a+)\n", function(need)
      return (" " .. lacking .. " "):find(" " .. need .. " ") and "" or nil
    end)
  assert(skipped == "", "skipped:\n" .. skipped)
  assert(not self:report().sandboxes[1], "a sandbox is left")
  return report
end

return hosted
