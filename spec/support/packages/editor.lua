-- As much of an editor as it takes to ask lua-language-server about a file.
local harness = require "spec.support.harness"
local moonbox = require "moonbox"

local Editor = {}
Editor.__index = Editor

function Editor:send(message)
  message.jsonrpc = "2.0"
  local body = moonbox.json.encode(message)
  self.server:write(("Content-Length: %d\r\n\r\n%s"):format(#body, body))
end

-- Reads up to the answer to a request.
function Editor:await(id)
  while true do
    local size, start = self.unread:match "^Content%-Length: (%d+)\r\n\r\n()"
    if size and #self.unread >= start + size - 1 then
      local message = moonbox.json.decode(self.unread:sub(start, start + size - 1))
      self.unread = self.unread:sub(start + size)
      if message.id == id then
        return message.result
      end
    else
      self.unread = self.unread .. assert(self.server.stdout:read(), "the language server has ended")
    end
  end
end

function Editor:ask(method, params)
  local id = harness.unique "request"
  self:send { id = id, method = method, params = params }
  return self:await(id)
end

-- `settings` is the text of the project's .luarc.json.
function Editor.start(settings)
  local found = moonbox.process.run { argv = { harness.root .. "/scripts/lint", "--language-server" } }
  local program = assert(found.stdout:match "[^\n]+", found.stderr)
  local project, state = harness.folder { [".luarc.json"] = settings }, harness.folder()
  local editor = setmetatable({ uri = "file://" .. project, unread = "", project = project }, Editor)
  editor.argv = { program, "--logpath=" .. state, "--metapath=" .. state }
  editor.server = moonbox.process.spawn { argv = editor.argv }
  editor:ask("initialize", { rootUri = editor.uri, capabilities = {} })
  editor:send { method = "initialized", params = {} }
  local probe = { textDocument = editor:open "req", position = { line = 0, character = 3 } }
  harness.eventually(function()
    return editor:ask("textDocument/completion", probe)
  end, "the language server to read its library")
  return editor
end

function Editor:open(text)
  local document = { uri = ("%s/%s/sandbox.lua"):format(self.uri, harness.unique "project") }
  local opened = { uri = document.uri, languageId = "lua", version = 1, text = text }
  self:send { method = "textDocument/didOpen", params = { textDocument = opened } }
  return document
end

-- Whether the server's check passes a sandbox.lua, and its report.
function Editor:check(text)
  moonbox.fs.writeFile(self.project .. "/sandbox.lua", text)
  local argv = { self.argv[1], "--check=" .. self.project, table.unpack(self.argv, 2) }
  local result = moonbox.process.run { argv = argv }
  return result.exitCode == 0, result.stdout
end

-- What is offered at the "|" in `text`.
function Editor:completions(text)
  local before, after = text:match "^(.-)|(.*)$"
  local position = { line = select(2, before:gsub("\n", "")), character = #before:match "[^\n]*$" }
  local question = { textDocument = self:open(before .. after), position = position }
  local labels = {}
  for index, item in ipairs(self:ask("textDocument/completion", question).items) do
    labels[index] = item.label
  end
  return table.concat(labels, "\n")
end

function Editor:stop()
  self.server:kill "KILL"
  self.server:wait()
end

return Editor
