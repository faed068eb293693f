---@meta moonbox.core.json

---@class moonbox.json
---@field null lightuserdata
local json = {}

---@param value any
---@param options? { pretty?: boolean, replaceInvalid?: boolean }
---@return string
function json.encode(value, options) end

---@param text string
---@return any
function json.decode(text) end

---Marks a table as a list, so that it is `[]` when empty.
---@param list? any[]
---@return any[]
function json.array(list) end

return json
