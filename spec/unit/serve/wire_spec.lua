local harness = require "spec.support.harness"
local wire = require "moonbox.serve.wire"

describe("times on the wire", function()
  it("reads back what it writes", function()
    math.randomseed(7)
    for _ = 1, 2000 do
      local ms = math.random(-2000000000000, 9000000000000)
      assert.equal(ms, wire.parseTime(wire.time(ms)))
    end
  end)

  it("reads offsets and fractions as Python writes them", function()
    assert.equal(86400124, wire.parseTime "1970-01-02T00:00:00.123999+00:00")
    assert.equal(0, wire.parseTime "1970-01-01T05:30:00+05:30")
    assert.equal(0, wire.parseTime "1969-12-31T23:30:00-00:30")
    assert.matches("is not a time", harness.failure(wire.parseTime, "1970-01-01 00:00").message)
    assert.matches("is not a time", harness.failure(wire.parseTime, "1970-13-01T00:00:00Z").message)
  end)

  it("writes a file's time from any year in a form that clients can read", function()
    assert.equal("9999-12-31T23:59:59.999Z", wire.time(math.maxinteger))
    assert.equal("0001-01-01T00:00:00.000Z", wire.time(math.mininteger))
  end)
end)
