local conformance = require "spec.support.conformance"
local docker = require "spec.support.docker"

describe("the contract is kept by docker", function()
  it("and nothing is left on the engine", function()
    local before = docker.inventory()
    conformance.expectPass({ "docker", "-f", docker.definition(docker.HOST_TOOLS) }, "")
    assert.same(before, docker.inventory())
  end)
end)
