local hosted = require "spec.support.hosted.stand_in"
local sdks = require "spec.support.hosted.sdks"
local vendors = require "spec.support.hosted.vendors"

describe("the stand-in for Daytona", function()
  it("passes the contract through the provider daytona", function()
    local service <close> = vendors.daytona()
    service:expectContract(
      "journaledExec users terminals snapshots templates pause hostCommands",
      hosted.without { "a large file streams" }
    )
  end)

  it("behaves as the vendor's SDK expects", function()
    local service <close> = vendors.daytona()
    sdks.expectAgreement(service, { networkPolicy = { allow = { "a.test" } } })
  end)
end)
