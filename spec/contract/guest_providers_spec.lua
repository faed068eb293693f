local conformance = require "spec.support.conformance"

describe("the contract is kept by", function()
  it("native", function()
    assert.is_true(conformance.expectPass({ "native" }, "previewUrls").passed >= 69)
  end)

  it("local", function()
    conformance.expectPass({ "local" }, "edgeEgressEnforcement isolation users")
  end)

  it("virtual", function()
    conformance.expectPass({ "virtual" }, "previewUrls users git")
  end)

  it("a plugin with connect", function()
    local lacking = "edgeEgressEnforcement isolation users previewUrls rawProviderHandle journaledExec stop"
    conformance.expectPass({ "piped" }, lacking .. " snapshots templates pause")
  end)
end)
