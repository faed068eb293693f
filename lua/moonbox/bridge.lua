---Turns a plugin's byte stream into a socket, which is what the C side of the protocol takes.
local errors = require "moonbox.errors"
local streams = require "moonbox.core.stream"
local tasks = require "moonbox.tasks"

local bridge = {}

local LAST_WORDS_BYTES, LAST_WORDS_MS = 2000, 200

---@param from any
---@param to any
local function pump(from, to)
  local chunk = from:read()
  while chunk do
    to:write(chunk)
    chunk = from:read()
  end
end

---@param stream any Has the methods read, write and close. A host process also has stderr.
---@param provider string
---@return moonbox.core.Stream
---@return fun(): moonbox.Error explain Why the stream ended.
function bridge.toSocket(stream, provider)
  if type(stream) ~= "table" or not (stream.read and stream.write and stream.close) then
    errors.raise(
      "provider_misconfigured",
      ("connect of the provider %s must return a stream with read, write and close"):format(provider)
    )
  end
  local near, far = streams.socketPair()
  local said, failure = "", nil
  tasks.spawn(function()
    local ended = require("moonbox.core.task").event()
    local _ <close> = tasks.defer(function()
      far:close()
      stream:close()
    end)
    -- Unread, a full stderr would stall the process.
    local listening <close> = type(stream.stderr) == "userdata"
      and tasks.spawn(function()
        for chunk in stream.stderr:chunks() do
          said = (said .. chunk):sub(-LAST_WORDS_BYTES)
        end
      end)
    local reading <close> = tasks.spawn(function()
      pump(stream, far)
    end, ended)
    local writing <close> = tasks.spawn(function()
      pump(far, stream)
    end, ended)
    ended:wait()
    failure = reading.failure or writing.failure
    if listening and not listening.done and (reading.done or failure) then
      pcall(tasks.within, LAST_WORDS_MS, "for the last words", function()
        listening:join()
      end)
    end
  end)
  return near,
    function()
      local cause = said:match "^.*%S" or failure or "the stream ended"
      return errors.new("unavailable", ("no guest answers on the provider %s: %s"):format(provider, cause))
    end
end

return bridge
