---@meta moonbox.extension.patch

local patch = {}

---Git's patch for a file named `f`. Nil stands for no file.
---@param old? string
---@param new? string
---@return string
function patch.between(old, new) end

---The entries of a file of git's settings, in order, less those of the files that it includes.
---@param text string
---@return { key: string, value?: string }[]?
---@return string? problem
function patch.settings(text) end

return patch
