---@meta moonbox.core.passage

local passage = {}

---Where `wanted` first stands in `text`. LF, CRLF and CR match each other.
---@param text string
---@param wanted string
---@param loose? boolean Also overlooks blanks at the ends of lines, and the forms of quotes, dashes and spaces.
---@return integer? from
---@return integer to
---@return boolean unique
function passage.find(text, wanted, loose) end

return passage
