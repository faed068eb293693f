---@meta moonbox.extension.patch

local patch = {}

---Git's patch for a file named `f`. Nil stands for no file.
---@param old? string
---@param new? string
---@return string
function patch.between(old, new) end

return patch
