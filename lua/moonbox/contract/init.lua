---The contract that every provider keeps. Each file in `cases/` returns a list of cases.
local Suite = require "moonbox.contract.suite"
local definitions = require "moonbox.definition"

local contract = {}

---@class moonbox.ContractCase
---@field name string
---@field needs? string[] Capabilities or operations. Without one, the case checks its refusal and is skipped.
---@field run fun(t: moonbox.ContractTrial)
---@field topic? string Its file's name.

local CASES = "moonbox.contract.cases."

---@return moonbox.ContractCase[]
function contract.cases()
  local topics, cases = require("moonbox.core.modules").list(CASES), {}
  table.sort(topics)
  for _, topic in ipairs(topics) do
    for _, case in ipairs(require(CASES .. topic)) do
      case.topic, cases[#cases + 1] = topic, case
    end
  end
  return cases
end

---@param case moonbox.ContractCase
---@return string
function contract.title(case)
  return case.topic .. ": " .. case.name
end

---Puts the suite into a busted spec.
---@param name string
---@param factory? moonbox.ProviderFactory Not needed for a provider that is registered or installed.
---@param options? moonbox.Options The backend's options.
function contract.describe(name, factory, options)
  local busted = package.loaded.busted
  if type(busted) ~= "table" or not busted.describe then
    require("moonbox.errors").raise(
      "invalid_options",
      "describeProviderContract works only in a busted spec",
      ("`moonbox conformance %s` runs the same suite without busted"):format(name)
    )
  elseif factory then
    require("moonbox.registry").register(name, factory)
  end
  busted.describe("the provider " .. name, function()
    local suite = Suite.new(definitions.bare(name, options))
    -- Only a running test has the `pending` that skips it.
    local test
    busted.subscribe({ "test", "start" }, function(element)
      test = element
      return nil, true
    end)
    busted.teardown(function()
      suite:close()
    end)
    for _, case in ipairs(contract.cases()) do
      busted.it(contract.title(case), function()
        local outcome = suite:run(case)
        if outcome.status == "failed" then
          busted.fail(outcome.reason, 0)
        elseif outcome.status == "skipped" then
          test.env.pending(outcome.reason)
        end
      end)
    end
  end)
end

return contract
