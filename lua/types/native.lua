---@meta moonbox.core.native

local native = {}

---Makes the namespaces that `plan` describes and starts the guest in them.
---@param plan table
---@return moonbox.core.Child
function native.launch(plan) end

return native
