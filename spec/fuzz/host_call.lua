-- Plays a process of the sandbox to the host's end of a call. Each message that can be read is taken
-- for a command, whose function must get only text, and which must be answered with one status.
local fuzzing = require "spec.support.fuzzing"
local runCommand = require "moonbox.calls.command"
local streams = require "moonbox.calls.stream"

local function echo(context)
  assert(context.cwd:find "^/")
  return table.concat(context.args, " ")
end

local function open(pieces)
  local channel = { close = function() end }
  function channel.receive()
    local piece = pieces()
    return piece and "data" or "done", piece
  end
  local link = {}
  function link.open()
    return channel
  end
  local server = { link = link, heldBytes = 0, definition = { fields = { commands = { e = echo } } } }
  return streams.open(server, { call = 1 })
end

local function answer(stream, request)
  local statuses = 0
  function stream.retire() end
  function stream.attend(_, body)
    body()
  end
  function stream.send(_, kind, bytes)
    assert(not bytes:find "moonbox%.calls[%w.]*:%d+:" or request:find "moonbox", bytes)
    statuses = statuses + (kind == "x" and 1 or 0)
  end
  runCommand(stream, request)
  assert(statuses == 1)
end

return function(bytes)
  fuzzing.requireSameInPieces(bytes, function(pieces, note)
    local stream <close> = open(pieces)
    for kind, payload in stream.receive, stream do
      note(kind, payload)
      answer(stream, payload)
    end
  end)
end
