---@meta moonbox.core.passage

local passage = {}

---Gives the first and last byte of the place where `wanted` first stands, and whether it is the only one.
---@alias moonbox.core.Finder fun(wanted: string): integer?, integer, boolean

---Prepares a text for any number of searches. LF, CRLF and CR match each other.
---@param text string
---@param loose? boolean Also overlooks blanks at the ends of lines, and the forms of quotes, dashes and spaces.
---@return moonbox.core.Finder
function passage.finder(text, loose) end

return passage
