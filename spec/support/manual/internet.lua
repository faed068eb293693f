-- The world of internet.sh, and a user's shell in it.
local World = require "spec.support.network.world"
local harness = require "spec.support.harness"
local moonbox = require "moonbox"

local internet = {}

function internet.start()
  return World.start { "bash", harness.root .. "/spec/support/manual/internet.sh" }
end

-- Options for World:run: a new copy of the small project, beside the examples, with moonbox on PATH.
function internet.project(world)
  local folder = harness.folder()
  local copy = { "cp", "-R", world.folder .. "/project/.", harness.root .. "/examples", folder }
  assert(moonbox.process.run({ argv = copy }).exitCode == 0)
  return { cwd = folder, env = { PATH = harness.program:match "(.*)/" .. ":" .. os.getenv "PATH" } }
end

return internet
