---@meta moonbox.extension.archive

---@class moonbox.archive.Sha256
local Sha256 = {}

---@param bytes string
function Sha256:add(bytes) end

---@return string # "sha256:" and hexadecimal digits.
function Sha256:digest() end

---An id becomes `start` plus itself, but `special` becomes `own`.
---@alias moonbox.archive.Ids { start: integer, special?: integer, own?: integer }

local archive = {}

---This machine's, as images name it.
---@type string
archive.architecture = nil

---@return moonbox.archive.Sha256
function archive.sha256() end

---Blocks until it is done.
---@param path string A tar file, compressed or not.
---@param folder string
---@param how { users?: moonbox.archive.Ids, groups?: moonbox.archive.Ids, whiteouts?: boolean, sync?: boolean }
---@return string digest Of the tar without its compression.
---@return integer size
---@return boolean hidesAll It is a layer that hides all below it.
function archive.unpack(path, folder, how) end

---@param path string
---@param most integer
---@return string[]
function archive.firstNames(path, most) end

---A tar of a program, and after it a link to that.
---@param name string
---@param contents string
---@param link string
---@return string
function archive.packProgram(name, contents, link) end

return archive
