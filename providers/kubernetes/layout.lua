---The names and paths that a caller and a pod agree on.
return {
  SANDBOX = "sandbox",
  HELPER = "moonbox",

  PROGRAM = "/usr/local/bin/moonbox",
  ---Holds the guest. The sandbox's container can only read it.
  DELIVERY = "/.moonbox",
  GUEST = "/.moonbox/moonbox-guest",
  JOBS = "/var/lib/moonbox",

  ---The rest is only in the helper's container. This is the sandbox's volume.
  FILES = "/files",
  GATEWAY = "/gateway",
  GATEWAY_SOCKET = "keeper.sock",

  ---Starts what the helper says where the node cannot divert traffic.
  CANNOT_DIVERT = "the pod's traffic cannot be diverted",
}
