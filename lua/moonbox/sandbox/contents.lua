---The contents of a sandbox's files, whole or as streams.
local errors = require "moonbox.errors"
local files = require "moonbox.sandbox.files"
local schema = require "moonbox.schema"
local text = require "moonbox.core.text"
local transport = require "moonbox.transport"

---@class moonbox.Sandbox
local Sandbox = require "moonbox.sandbox"

local contents = {}

local LARGEST_WHOLE_READ = 1 << 30

---@class moonbox.FileReader
---@field info moonbox.FileInfo
---@field private channel moonbox.Channel
---@field private pending string
---@field private used integer How much of `pending` has been read.
---@field private ended boolean
local Reader = {}
Reader.__index = Reader

---@param sandbox moonbox.Sandbox
---@param fields table
---@return moonbox.FileReader
function contents.reader(sandbox, fields)
  local channel, info = transport.begin(sandbox, "read", fields)
  return setmetatable({ channel = channel, info = info, pending = "", used = 0, ended = false }, Reader)
end

---@private
---@param sink? moonbox.core.Stream
---@return string?
function Reader:nextChunk(sink)
  if self.used < #self.pending then
    local rest = self.used == 0 and self.pending or self.pending:sub(self.used + 1)
    self.pending, self.used = "", 0
    return rest
  elseif self.ended then
    return nil
  end
  local kind, value = transport.receive(self.channel, sink)
  if kind == "unwritable" then
    error(value)
  end
  self.ended = kind ~= "data"
  return not self.ended and value or nil
end

---The next `size` bytes, fewer at the end of the file, or whatever comes next. Nil at the end.
---@param size? integer
---@return string?
function Reader:read(size)
  if size == nil then
    return self:nextChunk()
  end
  schema.check(size, schema.positive, { subject = "the size for file:read" })
  local parts = {}
  while size > 0 do
    if self.used == #self.pending then
      self.pending, self.used = self:nextChunk() or "", 0
      if self.ended and self.pending == "" then
        break
      end
    end
    local part = self.pending:sub(self.used + 1, self.used + size)
    parts[#parts + 1], self.used, size = part, self.used + #part, size - #part
  end
  return parts[1] and text.join(parts)
end

---Sends the rest of the file to a stream of the host.
---@param sink moonbox.core.Stream
function Reader:copyTo(sink)
  local held = self:nextChunk(sink)
  while held do
    sink:write(held)
    held = self:nextChunk(sink)
  end
end

function Reader:close()
  self.channel:close()
end

Reader.__close = Reader.close

function Reader.write()
  errors.raise("invalid_options", 'the file is open for reading; open it with "w" or "a" to write')
end

---@class moonbox.FileWriter
---@field private channel? moonbox.Channel
local Writer = {}
Writer.__index = Writer

---Does not wait for the guest, so that a small file takes one round trip.
---@param sandbox moonbox.Sandbox
---@param fields table
---@return moonbox.FileWriter
function contents.writer(sandbox, fields)
  return setmetatable({ channel = sandbox:_transport():open("write", fields) }, Writer)
end

---@private
---@return moonbox.Channel
function Writer:openChannel()
  return self.channel or error(errors.new("io_failed", "the file is closed"))
end

---@param bytes string
function Writer:write(bytes)
  schema.check(bytes, "string", { subject = "what file:write is given" })
  if not self:openChannel():write(bytes) then
    self:close() -- raises what went wrong
  end
end

---Sends all that is left of a stream of the host.
---@param source moonbox.core.Stream
function Writer:copyFrom(source)
  if not self:openChannel():writeFrom(source) then
    self:close()
  end
end

---Puts the file in place. Until then, mode "w" leaves the old file as it was.
function Writer:close()
  local channel <close> = self.channel
  self.channel = nil
  if channel then
    channel:finish()
    if transport.receive(channel) == "item" then
      transport.expect(channel, "done")
    end
  end
end

---Gives the new contents up.
function Writer:abort()
  local _ <close> = self.channel
  self.channel = nil
end

---@param failure any
function Writer:__close(failure)
  (failure and self.abort or self.close)(self)
end

function Writer.read()
  errors.raise("invalid_options", 'the file is open for writing; open it with "r" to read')
end

---@type moonbox.Rule
local function modeRule(value)
  local bits = math.type(value) and math.tointeger(value)
  if type(value) == "string" and value:find "^0?[0-7]?[0-7][0-7][0-7]$" then
    return nil
  elseif not bits or bits < 0 or bits > 511 then
    -- Lua has no octal numbers, so 755 would be other bits than it looks.
    return 'a string of octal digits such as "755", or a number up to 511'
  end
end

---@param mode? integer|string
---@return integer?
local function modeBits(mode)
  return type(mode) == "string" and tonumber(mode, 8) or mode --[[@as integer?]]
end

local openRules = { user = schema.text, mode = modeRule, offset = schema.integer(0) }
local writeRules = { user = schema.text, mode = modeRule }
local readRules =
  { user = schema.text, maxBytes = schema.integer(0), startLine = schema.positive, endLine = schema.positive }

---A stream on a file, for files too large to hold. It can be a `<close>` variable.
---@param path string
---@param mode? "r"|"w"|"a" "w" replaces the file when it is closed.
---@param options? { mode?: integer|string, offset?: integer, user?: string }
---@return moonbox.FileReader|moonbox.FileWriter
function Sandbox:openFile(path, mode, options)
  options = schema.options(options, openRules, "sb:openFile")
  mode = type(mode) == "string" and mode:gsub("b$", "") or mode or "r"
  schema.check(mode, schema.oneOf { "r", "w", "a" }, { subject = "the mode of sb:openFile" })
  if mode == "r" then
    return contents.reader(self, files.request(self, path, options, { offset = options.offset }))
  end
  local fields = files.request(self, path, options, { append = mode == "a", mode = modeBits(options.mode) })
  return setmetatable({ channel = transport.begin(self, "write", fields) }, Writer)
end

---Makes the parents and replaces the file in one step. A file that exists keeps its mode.
---@param path string
---@param bytes string
---@param options? { mode?: integer|string, user?: string }
function Sandbox:writeFile(path, bytes, options)
  options = schema.options(options, writeRules, "sb:writeFile")
  schema.check(bytes, "string", { subject = "the contents for sb:writeFile" })
  if type(path) == "string" and path:find "/$" then
    errors.raise("invalid_options", ("cannot write %s: the slash makes it a folder's name"):format(path))
  end
  local writer <close> =
    contents.writer(self, files.request(self, path, options, { mode = modeBits(options.mode) }))
  writer:write(bytes)
end

---@param path string
local function refuseLarge(path)
  errors.raise(
    "io_failed",
    path .. " is over 1 GiB, the most that readFile holds in memory",
    "stream it with sb:openFile"
  )
end

---@param sandbox moonbox.Sandbox
---@param path string
---@param options { startLine?: integer, endLine?: integer, user?: string }
---@param most integer
---@param refuse? fun(path: string) Raises for more than `most` bytes, which are otherwise cut short.
---@return string? bytes
---@return boolean? truncated
function contents.read(sandbox, path, options, most, refuse)
  local first, last = options.startLine or 1, options.endLine or math.huge
  if first > last then
    errors.raise("invalid_options", ("startLine %d is after endLine %d"):format(first, last))
  end
  local select = (options.startLine or options.endLine) and require("moonbox.lines").selector(first, last)
  local fields = files.request(sandbox, path, options, { size = not select and most + 1 or nil })
  local reader <close> = files.unlessMissing(contents.reader, sandbox, fields)
  if not reader then
    return nil
  elseif not select and refuse and (reader.info.size or 0) > most then
    refuse(fields.path)
  end
  local parts, size, over = {}, 0, false
  while not over and size <= most do
    local chunk = reader:read()
    if not chunk then
      break
    elseif select then
      chunk, over = select(chunk)
    end
    parts[#parts + 1], size = chunk, size + #chunk
  end
  local bytes = text.join(parts)
  if size <= most then
    return bytes
  elseif refuse then
    refuse(fields.path)
  end
  return bytes:sub(1, most), true
end

---@param path string
---@param options? { maxBytes?: integer, startLine?: integer, endLine?: integer, user?: string } Lines count from 1, and both ends are included.
---@return string? bytes Nil where there is no such path.
---@return boolean? truncated True where `maxBytes` cut it short.
function Sandbox:readFile(path, options)
  options = schema.options(options, readRules, "sb:readFile")
  local most = math.min(options.maxBytes or LARGEST_WHOLE_READ, LARGEST_WHOLE_READ)
  return contents.read(self, path, options, most, most == LARGEST_WHOLE_READ and refuseLarge or nil)
end

return contents
