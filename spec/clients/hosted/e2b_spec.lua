local sdks = require "spec.support.hosted.sdks"
local vendors = require "spec.support.hosted.vendors"

describe("the stand-in for E2B, in front of moonbox serve,", function()
  it("passes the contract through the provider e2b", function()
    local service <close> = vendors.e2b()
    service:expectContract "journaledExec restore diff templates hostCommands"
  end)

  it("behaves as the vendor's SDK expects", function()
    local service <close> = vendors.e2b()
    sdks.expectAgreement(service, { networkPolicy = { allow = { "a.test" } } })
  end)
end)
