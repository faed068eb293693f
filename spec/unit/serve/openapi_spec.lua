local harness = require "spec.support.harness"
local moonbox = require "moonbox"

describe("docs/openapi.yaml", function()
  it("has the server's routes, and no others", function()
    local text = moonbox.fs.readFile(harness.root .. "/docs/openapi.yaml"):match "\npaths:(.*)\ncomponents:"
    local described, served, path = {}, {}, nil
    for line in text:gmatch "[^\n]+" do
      path = line:match "^  (/%S+):$" or path
      local method = line:match "^    (%l+):"
      if method and method ~= "parameters" then
        described[method:upper() .. " " .. path] = true
      end
    end
    for _, route in ipairs(require("moonbox.serve.routes").all) do
      served[route[1]] = true
    end
    assert.is_true(served["POST /v2/sandboxes"])
    assert.same(served, described)
  end)
end)
