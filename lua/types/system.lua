---@meta moonbox.core.system

local system = {}

---@type string
system.version = nil

---The way from the program's folder to that of its other parts.
---@type string
system.partsFromBin = nil

---@return table<string, string>
function system.environment() end

---@return integer uid
---@return integer gid
function system.ids() end

---@return string
function system.executable() end

---@return string
function system.cwd() end

---@return integer # Milliseconds since 1970.
function system.time() end

---@param digits integer At most 64.
---@return string
function system.randomHex(digits) end

---@param bytes string
---@return string # In hexadecimal.
function system.sha256(bytes) end

---Wraps a function so that its caller's frame outlives a tail call.
---@generic F: function
---@param body F
---@return F
function system.keepCaller(body) end

return system
