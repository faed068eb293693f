---Small files in a container, as the guest's own user, for those who have a link and no sandbox.
local errors = require "moonbox.errors"
local tasks = require "moonbox.tasks"
local transport = require "moonbox.transport"

local files = {}

local PATIENCE_MS = 30000

---@param link moonbox.Transport
---@param path string
---@param most integer
---@return string? # Nil for what is missing, unreadable or larger.
function files.read(link, path, most)
  local ok, result = pcall(tasks.within, PATIENCE_MS, "reading " .. path, function()
    local channel <close> = link:open("read", { path = path })
    local chunks, size = {}, 0
    transport.expect(channel, "item")
    while size <= most do
      local kind, chunk = transport.receive(channel)
      if kind ~= "data" then
        return table.concat(chunks)
      end
      chunks[#chunks + 1], size = chunk, size + #chunk + 1
    end
  end)
  if errors.is(result, "cancelled") then
    error(result, 0)
  end
  return ok and result or nil
end

---@param link moonbox.Transport
---@param path string
---@param bytes string
---@param append? boolean
function files.write(link, path, bytes, append)
  tasks.within(PATIENCE_MS, "writing " .. path, function()
    local channel <close> = link:open("write", { path = path, append = append })
    transport.expect(channel, "item")
    channel:write(bytes)
    channel:finish()
    transport.expect(channel, "done")
  end)
end

return files
