local chunks = require "moonbox.chunks"

describe("a reader of pieces", function()
  it("gives the same bytes however they come, and reads no further than it must", function()
    math.randomseed(3)
    for _ = 1, 300 do
      local text, given, taken = ("0123456789"):rep(math.random(0, 20)), 0, 0
      local wanted
      local take = chunks.reader(function()
        assert(given and given < taken + wanted)
        local chunk = given < #text and text:sub(given + 1, given + math.random(0, 30)) or nil
        given = chunk and given + #chunk
        return chunk
      end)
      while taken < #text + 50 do
        wanted = math.random(0, 40)
        assert.equal(text:sub(taken + 1, taken + wanted), take(wanted))
        taken = taken + wanted
      end
    end
  end)
end)
