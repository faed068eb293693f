local moonbox = require "moonbox"

describe("the box", function()
  it("has a Docker that runs the test image", function()
    local result = moonbox.process.run { command = "docker run --rm --network none sandbox:test bash -c 'id -un'" }
    assert.equal("root\n", result.stdout, result.stderr)
  end)
end)
