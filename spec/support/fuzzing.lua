-- What the fuzz targets in Lua share.
local errors = require "moonbox.errors"

local fuzzing = {}

-- As pcall, but only moonbox's own failures are caught. Any other error is a fault.
function fuzzing.attempt(body, ...)
  local results = table.pack(pcall(body, ...))
  assert(results[1] or errors.is(results[2]), results[2])
  return table.unpack(results, 1, results.n)
end

-- Gives the bytes in pieces of this size, then nil.
function fuzzing.pieces(bytes, size)
  local start = 1 - size
  return function()
    start = start + size
    return start <= #bytes and bytes:sub(start, start + size - 1) or nil
  end
end

-- `read` takes pieces and a function to note what it finds. How the bytes are cut must not matter.
function fuzzing.requireSameInPieces(bytes, read)
  local function transcript(size)
    local notes = {}
    local ok = fuzzing.attempt(read, fuzzing.pieces(bytes, size), function(...)
      notes[#notes + 1] = ("%q %q"):format(..., select(2, ...) or nil)
    end)
    return table.concat(notes, "\n") .. tostring(ok)
  end
  assert(transcript(#bytes + 1) == transcript(1 + #bytes % 7), "the pieces made a difference")
end

return fuzzing
