local moonbox = require "moonbox"

return moonbox.defineSandbox {
  name = "served",
  backend = moonbox.backend("kubernetes", {
    namespace = "sandboxes",
    moonboxImage = "registry.example/moonbox:0.1.0",
    image = "debian:13-slim",
    resources = { requests = { cpu = "10m", memory = "64Mi" } },
    storage = { size = "5Gi" },
    networkPolicy = { allow = { "*.debian.org" } },
  }),
}
