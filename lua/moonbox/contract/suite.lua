---One run of the contract on one provider. It owns every sandbox that its cases make.
local Trial = require "moonbox.contract.trial"
local core = require "moonbox.core.task"
local definitions = require "moonbox.definition"
local errors = require "moonbox.errors"
local needs = require "moonbox.contract.needs"
local system = require "moonbox.core.system"
local tasks = require "moonbox.tasks"

---@class moonbox.ContractSuite
---@field base moonbox.Definition
---@field patienceMs integer For one case.
---@field private scope string
---@field private shared? { sandbox?: moonbox.Sandbox, failure?: any }
---@field private owned moonbox.ContractCharge[]
local Suite = {}
Suite.__index = Suite

---@class moonbox.ContractCharge
---@field definition moonbox.Definition
---@field id string
---@field janitor? { dismiss: fun() }

---@class moonbox.ContractOutcome
---@field status "passed"|"failed"|"skipped"
---@field reason? string
---@field durationMs integer

---@param base moonbox.Definition Gives the provider and its options, and nothing else.
---@param patienceMs? integer
---@return moonbox.ContractSuite
function Suite.new(base, patienceMs)
  return setmetatable({
    base = base,
    patienceMs = patienceMs or 120000,
    scope = "contract-" .. system.randomHex(16),
    owned = {},
  }, Suite)
end

---@param fields? moonbox.DefinitionFields
---@param changes? moonbox.Options
---@return moonbox.Definition
function Suite:define(fields, changes)
  local base, options = self.base, {}
  -- Only the suite's own commands run, so an open network needs nobody's consent.
  for _, layer in ipairs { base.written, { allowUnenforcedEgress = true }, changes or {} } do
    for key, value in pairs(layer) do
      options[key] = value
    end
  end
  options.directory = options.directory and base.directory
  fields = fields or {}
  fields.name, fields.backend = self.scope, definitions.backend(base.providerName, options)
  local definition = definitions.define(fields)
  -- With these the janitor can find a provider that the file registers.
  definition.file, definition.loadable, definition.flags = base.file, base.loadable, base.flags
  return definition
end

---Has the sandbox of this id destroyed afterwards, even if this process is killed.
---@param owned moonbox.ContractCharge[]
---@param definition moonbox.Definition
---@param id string
function Suite.own(owned, definition, id)
  owned[#owned + 1] =
    { definition = definition, id = id, janitor = require("moonbox.janitor").hire(definition, id) }
end

---@param owned moonbox.ContractCharge[]
local function release(owned)
  local problem
  for _, charge in ipairs(owned) do
    local ok, failure = pcall(require("moonbox.removal").destroy, charge.definition, charge.id)
    problem = problem or not ok and ("cannot destroy the sandbox %s: %s"):format(charge.id, failure)
    if charge.janitor then
      charge.janitor.dismiss()
    end
  end
  return problem and error(problem, 0)
end

---The sandbox of the cases that need no other. If it cannot be made, that is tried only once.
---@return moonbox.Sandbox
function Suite:sandbox()
  if not self.shared then
    local definition = self:define()
    local id = require("moonbox.identity").fresh(definition)
    Suite.own(self.owned, definition, id)
    local ok, result = pcall(definition.create, definition, { id = id })
    self.shared = { [ok and "sandbox" or "failure"] = result }
  end
  return self.shared.sandbox or error(self.shared.failure, 0)
end

---@param trial moonbox.ContractTrial
---@param case moonbox.ContractCase
local function attempt(trial, case)
  for _, need in ipairs(case.needs or {}) do
    if not needs.has(trial, need) then
      needs.checkRefusal(trial, need)
      trial:skip("the provider lacks " .. need)
    end
  end
  case.run(trial)
end

---@param case moonbox.ContractCase
---@return moonbox.ContractOutcome
function Suite:run(case)
  local started, trial = core.now(), Trial.new(self)
  local ok, failure = pcall(tasks.within, self.patienceMs, "in this case", function()
    attempt(trial, case)
  end)
  local clean, problem = tasks.shielded(pcall, release, trial.owned)
  if errors.is(failure) and failure.signal then
    error(failure)
  end
  local outcome = { status = "passed", durationMs = math.floor(core.now() - started) }
  if not ok and not trial.skipped then
    outcome.status = "failed"
    outcome.reason = errors.is(failure) and ("%s (%s)"):format(failure.message, failure.code)
      or tostring(failure)
  elseif not clean then
    outcome.status, outcome.reason = "failed", problem
  elseif trial.skipped then
    outcome.status, outcome.reason = "skipped", trial.skipped
  end
  return outcome
end

function Suite:close()
  local owned = self.owned
  local _ <close> = self.shared and self.shared.sandbox
  self.owned, self.shared = {}, nil
  tasks.shielded(release, owned)
end

Suite.__close = Suite.close

return Suite
