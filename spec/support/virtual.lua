local moonbox = require "moonbox"

local virtual = {}

function virtual.define(options, fields)
  fields = fields or {}
  fields.backend = moonbox.backend("virtual", options or {})
  return moonbox.defineSandbox(fields)
end

function virtual.create(options)
  return virtual.define(options):createScoped()
end

function virtual.mounted(source, mode)
  return virtual.create { mounts = { { source = source, mountPoint = "/mnt/x", mode = mode } } }
end

function virtual.output(sandbox, command)
  local result = sandbox:run(command)
  assert(result.exitCode == 0, result.stderr)
  return result.stdout
end

function virtual.succeeds(sandbox, command)
  return sandbox:run(command).exitCode == 0
end

return virtual
