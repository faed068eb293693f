-- Reads any bytes as lines, as Connect's envelopes and as server-sent events.
local fuzzing = require "spec.support.fuzzing"
local streams = require "moonbox.api.streams"

return function(bytes)
  for _, form in ipairs { "lines", "envelopes", "events" } do
    fuzzing.requireSameInPieces(bytes, function(pieces, note)
      for first, second in streams[form] { read = pieces } do
        note(first, second)
      end
    end)
  end
end
