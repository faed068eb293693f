---Tests a repository that you do not trust. Each step reaches only the hosts that it needs.
---usage: moonbox script test.lua URL INSTALL_COMMAND TEST_COMMAND
local moonbox = require "moonbox"

local REGISTRIES = { "*.npmjs.org", "pypi.org", "files.pythonhosted.org" }

local url, install, test = arg[1], arg[2], arg[3]
local host = test and url:match "^https://([^/]+)/"
if not host then
  io.stderr:write "usage: moonbox script test.lua https://HOST/REPOSITORY INSTALL_COMMAND TEST_COMMAND\n"
  os.exit(2)
end

local definition = moonbox.defineSandbox {
  backend = moonbox.backend("native", {
    memory = 2048,
    pids = 512,
    timeoutMs = 10 * 60 * 1000,
    networkPolicy = { allow = { host } },
  }),
}
local sandbox <close> = definition:createScoped()
local checkout = sandbox:gitCheckout(url, { depth = 1 })

---@param command string
---@param policy moonbox.NetworkPolicy
---@return boolean passed
local function step(command, policy)
  sandbox:setNetworkPolicy(policy)
  local result = sandbox:run {
    command = command,
    workingDirectory = checkout.targetDir,
    onOutput = function(chunk)
      io.stderr:write((chunk:gsub("\27", ""))) -- it gets no say over your terminal
    end,
  }
  return result.exitCode == 0
end

local passed = step(install, { allow = REGISTRIES }) and step(test, "deny-all")

local reported = {}
for _, entry in ipairs(sandbox:networkLog()) do
  if entry.decision == "refused" and not reported[entry.host] then
    reported[entry.host] = true
    print("refused: " .. entry.host)
  end
end
print(passed and "passed" or "failed")
os.exit(passed and 0 or 1)
