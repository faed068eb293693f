-- A client of `moonbox mcp` that shows every message.
local harness = require "spec.support.harness"
local moonbox = require "moonbox"
local tasks = require "moonbox.tasks"

local Client = {}
Client.__index = Client

function Client.start(...)
  return setmetatable({ process = harness.start { "mcp", ... }, pending = "", count = 0 }, Client)
end

-- Takes a message, or a line as it is.
function Client:send(message)
  if type(message) == "table" then
    message.jsonrpc = "2.0"
    message = moonbox.json.encode(message)
  end
  self.process:write(message .. "\n")
end

-- The next message, or nil at the end.
function Client:receive()
  while not self.pending:find("\n", 1, true) do
    local chunk = tasks.within(30000, "waiting for the server", function()
      return self.process:read()
    end)
    if not chunk then
      return assert(self.pending == "", self.pending) and nil
    end
    self.pending = self.pending .. chunk
  end
  local line
  line, self.pending = self.pending:match "^([^\n]*)\n(.*)$"
  return moonbox.json.decode(line)
end

-- Sends a request, and returns its id.
function Client:ask(method, params)
  self.count = self.count + 1
  self:send { id = self.count, method = method, params = params }
  return self.count
end

function Client:request(method, params)
  local id = self:ask(method, params)
  local answer = self:receive()
  assert(answer and answer.id == id, "not the answer: " .. moonbox.json.encode(answer))
  return answer
end

-- The tool's result, or nil and the text of its failure.
function Client:tool(name, arguments)
  local result = assert(self:request("tools/call", { name = name, arguments = arguments }).result)
  return result.structuredContent, result.isError and result.content[1].text or nil
end

-- Closes the input, and returns the exit code and stderr.
function Client:finish()
  self.process.stdin:close()
  local said = ""
  for chunk in self.process.stderr:chunks() do
    said = said .. chunk
  end
  self.ended = self.ended or self.process:wait()
  return self.ended.exitCode, said
end

function Client:__close()
  local _ <close> = self.process
  if not self.ended then
    self:finish()
  end
end

return Client
