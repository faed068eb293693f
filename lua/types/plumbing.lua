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

---@class moonbox.extension.Overlay
---@field folder string Where `files` are mounted.
---@field stamp string Nothing is mounted again while the folder has this one.
---@field files table<string, string>
---@field covers string[] Pairs of a file's name and a path over which it is mounted as well.
---@field addition? string For a root that can be written to: a text to add to files.
---@field extended? string[] Those that get it if they exist.
---@field merged? string The one of `files` that gets the first of `extended` added in turn.
---@field created? string[] Pairs of a path that is made and its text.
---@field linked? string A folder that, if it exists, gets a link STEM.pem to each of `created`.

---@param guest moonbox.core.Child
---@param overlay moonbox.extension.Overlay
function plumbing.overlay(guest, overlay) end

return plumbing
