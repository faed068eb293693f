local arguments = require "moonbox.cli.arguments"

local labels = { passed = "ok  ", failed = "FAIL", skipped = "skip" }

---@param filter string
---@param exclusions string[]
---@return moonbox.ContractCase[]
local function choose(filter, exclusions)
  local contract, chosen = require "moonbox.contract", {}
  for _, case in ipairs(contract.cases()) do
    local title = contract.title(case):lower()
    local isWanted = title:find(filter:lower(), 1, true) ~= nil
    for _, text in ipairs(exclusions) do
      isWanted = isWanted and not title:find(text:lower(), 1, true)
    end
    chosen[#chosen + 1] = isWanted and case or nil
  end
  local problem = exclusions[1] and "no case is left" or ("no case has %q in its name"):format(filter)
  return chosen[1] and chosen or error(arguments.misuse(problem))
end

---@param options table
---@param name string
---@return moonbox.ContractSuite
local function newSuite(options, name)
  local definitions, patienceMs = require "moonbox.definition", arguments.timeout(options)
  local base = options.file and definitions.loadFile(options.file, true):_with { provider = name }
  return require("moonbox.contract.suite").new(base or definitions.bare(name), patienceMs)
end

---@type moonbox.Verb
return {
  summary = "check that a provider keeps the contract",
  usage = "PROVIDER",
  details = "Makes sandboxes on the provider, and destroys them. A case that needs what the provider lacks\n"
    .. "checks that the call is refused, and is skipped. Exits 1 if a case fails.",
  options = {
    { long = "file", short = "f", value = "FILE", help = "a definition with the provider or its options" },
    { long = "filter", value = "TEXT", help = "run only the cases with this in their name" },
    {
      long = "exclude",
      value = "TEXT",
      repeats = true,
      help = "leave out the cases with this in their name",
    },
    { long = "timeout", value = "DURATION", help = "the limit for one case (default: 2m)" },
    arguments.json,
  },
  least = 1,
  main = function(options, argv)
    local contract, messages = require "moonbox.contract", require "moonbox.messages"
    local cases = choose(options.filter or "", options.exclude or {})
    local suite <close> = newSuite(options, argv[1])
    local report = { provider = suite.base.providerName, passed = 0, failed = 0, skipped = 0, cases = {} }
    for index, case in ipairs(cases) do
      local outcome = suite:run(case) --[[@as table]]
      outcome.name = contract.title(case)
      report.cases[index], report[outcome.status] = outcome, report[outcome.status] + 1
      if not options.json then
        local reason = outcome.reason and "\n       " .. messages.printable(outcome.reason) or ""
        io.stdout:write(labels[outcome.status], " ", outcome.name, reason, "\n"):flush()
      end
    end
    local clean, problem = pcall(suite.close, suite)
    if not clean then
      messages.report(problem)
    end
    if options.json then
      require("moonbox.cli.output").json(report)
    else
      print(("%d passed, %d failed, %d skipped"):format(report.passed, report.failed, report.skipped))
    end
    return (report.failed > 0 or not clean) and 1 or 0
  end,
}
