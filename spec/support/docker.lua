-- For specs that run in a box with Docker, or with Podman on Docker's socket.
local harness = require "spec.support.harness"
local moonbox = require "moonbox"

local docker = {}

docker.IMAGE = "sandbox:test"
-- Options that give a sandbox curl, git, Python and whatever else the host has.
docker.HOST_TOOLS = 'volumes = { { name = "usr", mountPath = "/usr", readOnly = true } }'

docker.engine =
  require("moonbox.providers.docker.engine").new(require("moonbox.providers.docker.endpoint").find())

-- Runs the docker command, which must succeed.
function docker.cli(arguments, stdin)
  local result = moonbox.process.run { command = "/usr/bin/docker " .. arguments, stdin = stdin }
  assert(result.exitCode == 0, result.stderr)
  return result.stdout
end

function docker.inspect(id)
  return docker.engine:inspect("/containers/" .. id .. "/json")
end

-- All that sandboxes can leave on the engine.
function docker.inventory()
  local names = {}
  for _, found in ipairs(docker.engine:call { path = "/containers/json", query = { all = true } }) do
    names[#names + 1] = found.Names[1]
  end
  for _, volume in ipairs(docker.engine:call({ path = "/volumes" }).Volumes or {}) do
    names[#names + 1] = not volume.Name:find "^moonbox%-[gv]%a+%-" and volume.Name or nil
  end
  for _, image in ipairs(docker.engine:call { path = "/images/json", query = { all = true } }) do
    names[#names + 1] = image.Id
  end
  table.sort(names)
  return names
end

-- The source of a backend. `options` is Lua source, and may name another image.
function docker.backend(options)
  return ('moonbox.backend("docker", { image = %q, %s })'):format(docker.IMAGE, options or "")
end

-- The path of a new sandbox.lua.
function docker.definition(options, fields)
  return harness.definition(("{ backend = %s, %s }"):format(docker.backend(options), fields or ""))
end

function docker.define(options, fields)
  return moonbox.load(docker.definition(options, fields))
end

-- The stdout of a command that must succeed.
function docker.sh(sandbox, command, user)
  local result = sandbox:run { command = command, user = user }
  assert(result.exitCode == 0, ("status %s: %s%s"):format(result.exitCode, result.stderr, result.stdout))
  return result.stdout
end

-- Adds the cases of a file in spec/functional/network to the spec that has this environment.
function docker.networkCases(name, environment)
  local World = require "spec.support.network.world"
  World.backend = ('"docker", { image = %q, %s,'):format(docker.IMAGE, docker.HOST_TOOLS)
  function World.touch(folder, file)
    docker.cli(("exec %s touch /workspace/%s"):format(folder:match "[^/]*$", file))
  end
  World.runFlags = { "-f", docker.definition(docker.HOST_TOOLS) }
  assert(loadfile(("%s/spec/functional/network/%s_spec.lua"):format(harness.root, name), "t", environment))()
end

return docker
