---The paths that moonbox adds to a container.
return {
  ---At the top, where no folder above the mount can be renamed to put another program in its place.
  DELIVERY = "/.moonbox",
  GUEST = "/.moonbox/moonbox-guest",
  STATE = "/.moonbox-state",
  JOBS = "/.moonbox-state/jobs",
}
