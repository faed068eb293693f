local checks = require "spec.support.checks"
local docker = require "spec.support.docker"
local harness = require "spec.support.harness"

local DEFINITION = [[
local moonbox = require "moonbox"
return moonbox.defineSandbox {
  backend = moonbox.backend("virtual", { mounts = { { source = "given", mountPoint = "/given", mode = "overlay" } } }),
  workspace = "given",
  bootstrap = function(ctx) ctx.use():run "echo built > ~/built" end,
  commands = { shout = function(ctx) return ctx.stdin:upper() end },
}]]

local SCRIPT = [[
set -e
mkdir -p /tmp/project/given/old && cd /tmp/project && echo given > given/old/file
printf %s "$DEFINITION" > sandbox.lua
export MOONBOX_HOME=/tmp/state MOONBOX_SESSION=s
box() { /opt/moonbox/bin/moonbox "$1" -f sandbox.lua "${@:2}"; }
stat -f -c %T .
(cd /; /opt/moonbox/bin/moonbox run -- true) 2>&1 | grep -o -m1 namespaces | head -1
box run -c 'mv /given/old /given/new; shout < /given/new/file > kept'
box snapshot saved > /dev/null
box run -c 'rm -r kept /given/new'
box restore saved
box diff | grep /workspace
box stop
box fork other > /dev/null
box rm
box run -s other -t -c 'cat kept; shout < ~/built; ls /given' | tr -d '\r'
ls given]]

describe("the provider virtual, inside a container with Docker's defaults,", function()
  for _, user in ipairs { "root", "user" } do
    it("runs commands and keeps files as " .. user, function()
      local prefix = harness.program:gsub("/bin/moonbox$", "")
      local result = checks.shell(
        'docker run --rm -u "$WHO" -v moonbox-volume-usr:/usr:ro -v "$PREFIX:/opt/moonbox:ro" -e DEFINITION "$IMAGE" bash -c "$SCRIPT"',
        {
          env = {
            WHO = user,
            PREFIX = prefix,
            IMAGE = docker.IMAGE,
            DEFINITION = DEFINITION,
            SCRIPT = SCRIPT,
          },
        }
      )
      assert.equal(
        "overlayfs\nnamespaces\nA /workspace/kept\nGIVEN\nBUILT\nnew\nold\n",
        result.stdout,
        result.stderr
      )
      assert.equal(0, result.exitCode)
    end)
  end
end)
