local sdks = require "spec.support.hosted.sdks"
local vendors = require "spec.support.hosted.vendors"

describe("the stand-in for Blaxel", function()
  it("passes the contract through the provider blaxel", function()
    local service <close> = vendors.blaxel()
    service:expectContract "journaledExec users stop terminals snapshots templates pause hostCommands"
  end)

  it("behaves as the vendor's SDK expects", function()
    local service <close> = vendors.blaxel()
    sdks.expectAgreement(service, { networkPolicy = { allow = { "a.test" } } })
  end)
end)
