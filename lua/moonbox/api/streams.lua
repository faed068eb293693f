---Reads the messages of a streamed response. A stream that ends inside a message raises.
local errors = require "moonbox.errors"
local splitters = require "moonbox.extension.splitter"

local streams = {}

local LARGEST_MESSAGE = 64 << 20

---@alias moonbox.api.Source { read: fun(self: any): string? }

---@param source moonbox.api.Source
---@param form "line"|"envelope"
---@return fun(): string?, integer?
local function split(source, form)
  local splitter = splitters.new(LARGEST_MESSAGE)
  local take = splitter[form]
  return function()
    while true do
      local message, flags = take(splitter)
      if message then
        return message, flags
      end
      local chunk = source:read()
      if not chunk then
        return splitter:size() > 0 and error(errors.new("unavailable", "the stream ended inside a message"))
          or nil
      end
      splitter:add(chunk)
    end
  end
end

---Gives each line without its end, as for newline-delimited JSON.
---@param source moonbox.api.Source
---@return fun(): string?
function streams.lines(source)
  return split(source, "line")
end

---Gives each message of a Connect or gRPC stream, and its flags.
---@param source moonbox.api.Source
---@return fun(): string?, integer?
function streams.envelopes(source)
  return split(source, "envelope")
end

---Gives the name and the data of each server-sent event.
---@param source moonbox.api.Source
---@return fun(): string?, string?
function streams.events(source)
  local lines = split(source, "line")
  return function()
    local name, data, size = "message", {}, 0
    for line in lines do
      local field, value = line:match "^([^:]*):? ?(.*)$"
      if line == "" and data[1] then
        return name, table.concat(data, "\n")
      elseif line == "" then
        name = "message"
      elseif field == "event" then
        name = value
      elseif field == "data" then
        data[#data + 1], size = value, size + #line
      end
      if size > LARGEST_MESSAGE then
        errors.raise(
          "io_failed",
          ("an event of the stream is over the limit of %d bytes"):format(LARGEST_MESSAGE)
        )
      end
    end
    return data[1] and error(errors.new("unavailable", "the stream ended inside an event")) or nil
  end
end

return streams
