local moonbox = require "moonbox"

return moonbox.defineSandbox {
  backend = moonbox.backend("native", {
    envs = { GREETING = "hello" },
  }),
  -- Runs once for each new session.
  onSession = function(ctx)
    local sandbox = ctx.use()
    sandbox:writeFile("README.txt", "This is the sandbox of the session " .. ctx.session.id .. ".\n")
  end,
}
