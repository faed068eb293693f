---@meta moonbox.extension.gateway

local gateway = {}

---A question, or with the kinds "refused", "failed" and "closed" only news of a connection.
---@class moonbox.GatewayEvent
---@field kind "connection"|"visitor"|"serverName"|"request"|"datagram"|"lookup"|"refused"|"failed"|"closed"
---@field id integer Of the connection, the request or the look-up.
---@field text string The name that is looked up or asked for, or what went wrong.
---@field address string Where a connection or a datagram is going.
---@field port integer
---@field type integer The record that is looked up.
---@field flow integer The connection of a request.
---@field method string
---@field target string
---@field authority? string
---@field fields string[] Each header's name, then its value.
---@field secure boolean
---@field http2 boolean

---@class moonbox.extension.Gateway
local Gateway = {}

---Takes a listening socket.
---@param listener moonbox.core.Stream
---@param port? integer Its connections are visitors to this port of the sandbox.
function Gateway:accept(listener, port) end

---Takes a connection of the sandbox that has come through a tunnel.
---@param connection moonbox.core.Stream
---@param destination string As the tunnel gives it.
function Gateway:admit(connection, destination) end

---Takes the socket that gets the sandbox's datagrams, and a raw one for the replies. A tunnel's needs none.
---@param datagrams moonbox.core.Stream
---@param raw? moonbox.core.Stream
function Gateway:receive(datagrams, raw) end

---@param engine userdata From moonbox.extension.tls.
function Gateway:useTls(engine) end

---@return moonbox.GatewayEvent? # Nil once it is stopped.
function Gateway:next() end

---With no answer it refuses, and closes a connection that was allowed before. The answers are:
---  * connection: `{ host, route?, scrutiny = "none"|"names"|"open"|"httpOnly", dialDelayMs? }`
---  * a connection that was given "none", later: `{}` raises that to "names"
---  * visitor: `{ stream }`; serverName: `{}`; datagram: `{ route }`
---  * request: `{ route, target, authority, fields? }`, or `{ status, text }`
---  * lookup: `{ address }`, `{ absent = true }` or `{ reply }`
---@param id integer
---@param answer? table
function Gateway:answer(id, answer) end

---Closes every socket.
function Gateway:stop() end

---@return moonbox.extension.Gateway
function gateway.new() end

---@param port integer 0 for any.
---@return moonbox.core.Stream? # Nil where the port is taken.
---@return integer port
function gateway.listenOnLoopback(port) end

---Every later socket towards a server gets this SO_MARK.
---@param mark integer
function gateway.markSockets(mark) end

---The stream gives one chunk: "+" and the addresses or the reply, "-" for no such name, or "!".
---@param name string
---@param recordType? integer Default: addresses.
---@return moonbox.core.Stream
function gateway.resolve(name, recordType) end

---@class moonbox.extension.Regex
local Regex = {}

---Raises where it would take too long.
---@param text string
---@return boolean
function Regex:test(text) end

---@param pattern string
---@return moonbox.extension.Regex?
---@return string? problem
function gateway.regex(pattern) end

return gateway
