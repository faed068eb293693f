---@meta moonbox.core.text

---Work on texts that may be large, and text cut to the size that the agent tools show.
local text = {}

---The most bytes of one result.
text.MOST_BYTES = 51200

---The line as valid UTF-8, cut and marked past 2000 UTF-16 units.
---@param line string
---@return string
function text.clip(line) end

---Up to `most` numbered, clipped lines from the line `first`, within MOST_BYTES.
---@param body string
---@param first integer
---@param most integer
---@return string page
---@return integer shown
---@return integer total
function text.page(body, first, most) end

---Compact JSON as a JSON string, in a fraction of the time that encoding it again would take.
---@param json string
---@return string
function text.quoteJson(json) end

---The position of the first byte that is not UTF-8.
---@param bytes string
---@return integer?
function text.findInvalid(bytes) end

---16 bytes that tell one text from another, unless somebody has made the two collide.
---@param bytes string
---@return string
function text.checksum(bytes) end

---As `table.concat`, with half the copying and none for a single part.
---@param parts string[]
---@return string
function text.join(parts) end

---The end of a stream, in bounded memory.
---@class moonbox.core.Tail
local Tail = {}

---@param chunk string
function Tail:add(chunk) end

---The last 2000 clipped lines, within MOST_BYTES.
---@return string kept
---@return integer shown
---@return integer total
function Tail:result() end

function Tail:close() end

---@return moonbox.core.Tail
function text.tail() end

return text
