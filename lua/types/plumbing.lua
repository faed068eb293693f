---@meta moonbox.extension.plumbing

local plumbing = {}

---@class moonbox.extension.Attachment
---@field [integer] { listener: moonbox.core.Stream, datagrams: moonbox.core.Stream, raw: moonbox.core.Stream }
---@field netfilter moonbox.core.Stream

---Diverts the sandbox's traffic to new sockets, one set for each address family.
---@param guest moonbox.core.Child
---@return moonbox.extension.Attachment
function plumbing.attach(guest) end

---@param guest moonbox.core.Child
---@param port integer
---@return moonbox.core.Stream
function plumbing.connect(guest, port) end

---Mounts `files` at `folder`, unless the one with this stamp is there. `covers` lists pairs of a
---file's name and a path over which it is mounted as well.
---@param guest moonbox.core.Child
---@param overlay { folder: string, stamp: string, files: table<string, string>, covers: string[] }
function plumbing.overlay(guest, overlay) end

return plumbing
