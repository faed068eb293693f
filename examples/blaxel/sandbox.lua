-- Sign in with `bl login WORKSPACE`, or set BL_WORKSPACE and BL_API_KEY. Then:
--   moonbox run -f examples/blaxel/sandbox.lua -s demo -c 'ls /workspace'
local moonbox = require "moonbox"

return moonbox.defineSandbox {
  name = "blaxel-example", -- so that a session finds its sandbox from any machine
  backend = moonbox.backend("blaxel", {
    image = "blaxel/ts-app:latest",
    lifecycle = { expirationPolicies = { { type = "ttl-idle", value = "1d", action = "delete" } } },
    memory = 4096,
  }),
  onSession = function(ctx)
    local sandbox = ctx.use { networkPolicy = { allow = { "github.com", "*.npmjs.org" } } }
    sandbox:run { command = "mkdir -p /workspace/project" }
  end,
}
