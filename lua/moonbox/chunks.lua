---Reads pieces of a wanted size from a source that gives chunks of any size.
local text = require "moonbox.core.text"

local chunks = {}

local MOST_PARTS = 4096

---@param nextChunk fun(): string? Gives nil at the end, and is not called after that.
---@return fun(size: integer): string # Gives fewer bytes only at the end. It reads no further than it must.
function chunks.reader(nextChunk)
  ---@type string?, integer
  local held, used = "", 0
  return function(size)
    local parts = {}
    while size > 0 and held do
      local part = held:sub(used + 1, used + math.min(size, #held))
      parts[#parts + 1], used, size = part ~= "" and part or nil, used + #part, size - #part
      if #parts > MOST_PARTS then -- a sender of single bytes must not cost a slot for each
        parts = { text.join(parts) }
      end
      if size > 0 then
        held, used = nextChunk(), 0
      end
    end
    return text.join(parts)
  end
end

return chunks
