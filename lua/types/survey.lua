---@meta moonbox.core.survey

---@class moonbox.core.Finding
---@field kind "channel"|"checkout"|"setId"|"unseen" A socket or pipe; a .git; a set-id file; a folder that was not read.
---@field path string

local survey = {}

---@param path string A real path.
---@param skipped string A folder that is not entered.
---@param setIds? boolean Looks at the mode of every file too.
---@return moonbox.core.Finding[]
function survey.folder(path, skipped, setIds) end

---@param path string
---@return string # Changes whenever the file does.
function survey.stamp(path) end

return survey
