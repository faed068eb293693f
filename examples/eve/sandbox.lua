local moonbox = require "moonbox"

return moonbox.defineSandbox {
  name = "eve-example", -- so that sessions and templates are found again after the project moves
  backend = moonbox.backend("native", { networkPolicy = "deny-all" }),
}
