---@meta moonbox.core.modules

local modules = {}

---The last parts of the names of the embedded modules directly under `prefix`.
---@param prefix string
---@return string[]
function modules.list(prefix) end

return modules
