-- The definition that all callers of a campaign share. Each copy is named after its provider.
local moonbox = require "moonbox"

local provider = debug.getinfo(1, "S").source:match "(%l+)%.lua$"

local function succeed(sandbox, command)
  local result = sandbox:run(command)
  assert(result.exitCode == 0, "a step failed: " .. result.stderr)
end

local policies = { ["local"] = "allow-all", native = { allow = { "other.test" } } }

return moonbox.defineSandbox {
  backend = moonbox.backend(provider, { networkPolicy = policies[provider], startupTimeoutMs = 120000 }),
  workspace = "project",
  bootstrap = function(ctx)
    succeed(ctx.use(), "echo begun >> template")
    succeed(ctx.use(), "echo ended >> template")
  end,
  onSession = function(ctx)
    local token = require("moonbox.core.system").randomHex(12)
    succeed(ctx.use(), ("echo begun %s >> setup"):format(token))
    succeed(ctx.use(), ("echo ended %s >> setup"):format(token))
  end,
  commands = {
    shout = function(ctx)
      return ctx.stdin:upper()
    end,
  },
}
