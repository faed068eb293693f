---@meta moonbox.extension.yaml

local yaml = {}

---The first document. A null is nil, and a number stays the text that was written. A failure names
---the line and quotes nothing.
---@param text string
---@return any
function yaml.decode(text) end

return yaml
