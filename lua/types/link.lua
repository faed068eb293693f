---@meta moonbox.core.link

---One request to a guest.
---@class moonbox.Channel
local Channel = {}

---Data for which a sink is given goes there and is not returned.
---@param stdout? moonbox.core.Stream
---@param stderr? moonbox.core.Stream
---@return string kind
---@return any value
---@return integer stream
function Channel:receive(stdout, stderr) end

---@param bytes string
---@return boolean open False once the guest has answered.
function Channel:write(bytes) end

---@param source moonbox.core.Stream
---@return boolean open
function Channel:writeFrom(source) end

---Ends what is being written.
function Channel:finish() end

function Channel:close() end

---@class moonbox.core.Link: moonbox.Transport
local Link = {}

---@return integer version
function Link:greet() end

---@param request string
---@param fields? table
---@return moonbox.Channel
function Link:open(request, fields) end

---@return boolean
function Link:isOpen() end

function Link:close() end

local link = {}

---@type integer
link.version = nil

---@param socket moonbox.core.Stream The link takes it over.
---@return moonbox.core.Link
function link.new(socket) end

return link
