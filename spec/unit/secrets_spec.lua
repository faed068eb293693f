-- Secrets on their way to a hosted service.
local egress = require "moonbox.hosted.egress"
local failures = require "moonbox.api.failures"
local harness = require "spec.support.harness"
local moonbox = require "moonbox"

describe("a secret for a hosted service", function()
  it("loses the line ending that a file or a command gave it, as at moonbox's own gateway", function()
    local header, hidden = moonbox.secret("TOKEN", "Bearer %s"), {}
    assert.equal("Bearer t0ken", egress.value(header, { TOKEN = "t0ken\r\n" }, hidden))
    assert.same({ "t0ken" }, hidden)
    assert.matches("not one line", harness.failure(egress.value, header, { TOKEN = "a\nb" }, {}).message)
  end)

  it("stays out of a failure that quotes its header", function()
    local request = { headers = { ["X-Client-Secret"] = "hunter22", accept = "text/plain" } }
    local failure = failures.ofAnswer(
      { name = "It" },
      request,
      { status = 400, headers = {} },
      "hunter22 text/plain"
    )
    assert.equal("It answered 400: *** text/plain", failure.message)
  end)
end)
