---@meta moonbox.core.native

local native = {}

---Makes the namespaces that `plan` describes and starts the guest in them.
---@param plan table
---@return moonbox.core.Child
---@return moonbox.core.Stream? gate For a plan that is `held`: a byte written here lets the child go on.
function native.launch(plan) end

return native
