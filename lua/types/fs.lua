---@meta moonbox.core.fs

---@class moonbox.core.Replacement
local Replacement = {}

---@param modifiedAt? integer
function Replacement:commit(modifiedAt) end

---Abandons what is not committed.
function Replacement:close() end

---Looking for what is not there gives nil. Any other failure raises.
local fs = {}

---@param path string
---@param limit? integer
---@return string?
function fs.readFile(path, limit) end

---@param path string
---@param follow? boolean
---@return moonbox.FileInfo?
function fs.stat(path, follow) end

---@param path string
---@return string[]?
function fs.list(path) end

---Makes parents too.
---@param path string
---@param mode? integer
function fs.makeDir(path, mode) end

---@param from string
---@param to string
function fs.rename(from, to) end

---@param existing string
---@param path string
function fs.link(existing, path) end

---@param target string
---@param path string
function fs.symlink(target, path) end

---@param path string
---@param attributes { owner?: integer, group?: integer, mode?: integer, modifiedAt?: integer }
function fs.setAttributes(path, attributes) end

---@param path string
---@return string?
function fs.realPath(path) end

---@param path string
---@param mode? "r"|"w"|"a"
---@param permissions? integer
---@return moonbox.core.Stream
function fs.open(path, mode, permissions) end

---@param path string
---@return moonbox.core.Stream|false|nil # False where another holds the lock.
function fs.tryLock(path) end

---Starts a file that takes the place of `path` in one step.
---@param path string
---@param mode? integer
---@param follow? boolean
---@return moonbox.core.Replacement
---@return moonbox.core.Stream
function fs.replace(path, mode, follow) end

---Removes a path and all below it.
---@param path string
function fs.remove(path) end

return fs
