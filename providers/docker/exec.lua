---A byte stream to a program in a container, through the engine's exec.
local engines = require "moonbox.providers.docker.engine"
local errors = require "moonbox.errors"
local json = require "moonbox.core.json"
local layout = require "moonbox.providers.docker.layout"
local requests = require "moonbox.http.request"
local tables = require "moonbox.tables"
local upgrade = require "moonbox.http.upgrade"

local exec = {}

local HEAD, HEAD_SIZE, STDOUT = ">BxxxI4", 8, 1
local LAST_WORDS_BYTES = 2000

---The engine sends output in frames, each after a head with its stream and its size.
---@class moonbox.docker.Output
---@field said string The end of what went to stderr, or of what the engine put in the output's place.
---@field private head string As much of the next one as has come.
---@field private stream? integer
---@field private left integer Of the current frame.
local Output = {}
Output.__index = Output

---@return moonbox.docker.Output
function exec.output()
  return setmetatable({ said = "", head = "", left = 0 }, Output)
end

---@param bytes string
---@return string stdout
function Output:unwrap(bytes)
  local pieces, at = {}, 1
  while at <= #bytes do
    local piece = bytes:sub(at, at + (self.left > 0 and self.left or HEAD_SIZE - #self.head) - 1)
    at = at + #piece
    if self.left == 0 then
      self.head = self.head .. piece
    elseif self.stream == STDOUT then
      pieces[#pieces + 1], self.left = piece, self.left - #piece
    else
      self.said, self.left = (self.said .. piece):sub(-LAST_WORDS_BYTES), self.left - #piece
    end
    if #self.head == HEAD_SIZE then
      self.stream, self.left = HEAD:unpack(self.head)
      self.head = ""
    end
  end
  return pieces[2] and table.concat(pieces) or pieces[1] or ""
end

---@param engine moonbox.docker.Engine
---@param id string
---@param argv string[]
---@return moonbox.http.Transfer
---@return string? first What has come with the answer.
local function start(engine, id, argv)
  -- Podman says 500 where Docker says 409.
  local made, failure = engine:call {
    path = "/containers/" .. id .. "/exec",
    json = {
      Cmd = argv,
      User = "0:0",
      WorkingDir = "/",
      AttachStdin = true,
      AttachStdout = true,
      AttachStderr = true,
    },
    tolerate = { 404, 409, 500 },
  }
  if not made then
    errors.raise("not_running", failure.message)
  end
  local options = tables.copy(engine.endpoint.transport, {
    url = ("%s/exec/%s/start"):format(engine.endpoint.url, made.Id),
    headers = { connection = "Upgrade", upgrade = "tcp", ["content-type"] = "application/json" },
    body = json.encode { Detach = false, Tty = false },
  })
  local transfer, response = upgrade.open(requests.new(options), options)
  if not transfer then
    errors.raise(
      "not_running",
      ("Docker answered %d: %s"):format(response.status, response.body:match "[^\n]*")
    )
  end
  return assert(transfer), response.body
end

---@param target { endpoint: moonbox.docker.Endpoint, container: string }
---@param arguments string[]
---@return table stream
---@return fun(): string explain
function exec.dial(target, arguments)
  local argv = tables.joined({ layout.GUEST }, arguments)
  local transfer, first = start(engines.new(target.endpoint), target.container, argv)
  local output, stream, opening = exec.output(), {}, nil
  function stream.read()
    local bytes
    repeat
      bytes, first = first or transfer:receive(), nil
      bytes = bytes and output:unwrap(bytes)
    until bytes ~= ""
    opening = opening or bytes
    return bytes
  end
  function stream.write(_, bytes)
    transfer:send(bytes)
  end
  function stream.close()
    transfer:close()
  end
  return stream,
    function()
      return (output.said .. (opening or ""):match "^[%g ]*"):match "^%s*(.-)%s*$"
    end
end

return exec
