-- Reads any bytes as a WebSocket server's. The messages hold no more than was sent.
local fuzzing = require "spec.support.fuzzing"
local websocket = require "moonbox.extension.websocket"

return function(bytes)
  fuzzing.requireSameInPieces(bytes, function(pieces, note)
    local framer <close> = websocket.framer()
    local total = 0
    for piece in pieces do
      local wellFormed, isOpen = fuzzing.attempt(framer.feed, framer, piece)
      for message in framer.next, framer do
        note(message)
        total = total + #message
      end
      assert(total <= #bytes)
      if not (wellFormed and isOpen) then
        return
      end
      framer:output()
    end
  end)
end
