local harness = require "spec.support.harness"
local websocket = require "moonbox.extension.websocket"

local FINAL, BINARY, CLOSE, PING, PONG = 0x80, 2, 8, 9, 10

local function frame(head, bytes)
  local size = #bytes < 126 and string.char(#bytes)
    or #bytes < 65536 and (">BI2"):pack(126, #bytes)
    or (">BI8"):pack(127, #bytes)
  return string.char(head) .. size .. bytes
end

describe("a WebSocket's framer", function()
  it("gives the same messages however they are cut into frames and reads", function()
    math.randomseed(7)
    local framer <close> = websocket.framer()
    for _ = 1, 200 do
      local message = string.char(math.random(0, 255)):rep(math.random(1 << math.random(17)))
      local cut = math.random(0, #message)
      local bytes = frame(BINARY, message:sub(1, cut)) .. frame(FINAL, message:sub(cut + 1))
      local split = math.random(#bytes - 1)
      assert.is_true((framer:feed(bytes:sub(1, split))))
      assert.is_nil(framer:next())
      framer:feed(bytes:sub(split + 1))
      assert.equal(message, framer:next())
    end
  end)

  it("masks what it sends, answers a ping, and sees the end", function()
    local framer <close> = websocket.framer()
    local head, size, mask, masked = ("<BBI4I4"):unpack(framer:output "four")
    assert.same({ FINAL | BINARY, 0x80 | 4, "four" }, { head, size, ("<I4"):pack(mask ~ masked) })
    assert.same({ true, true }, { framer:feed(frame(FINAL | PING, "")) })
    assert.equal(FINAL | PONG, framer:output():byte())
    assert.is_false((framer:feed(frame(FINAL | BINARY, "last") .. frame(FINAL | CLOSE, ""))))
    assert.equal("last", framer:next())
  end)

  it("refuses a message over its limit before it has come", function()
    local framer <close> = websocket.framer()
    local failure = harness.failure(framer.feed, framer, (">BBI8"):pack(FINAL | BINARY, 127, 1 << 40) .. "x")
    assert.matches("16 MiB", failure.message)
  end)
end)
