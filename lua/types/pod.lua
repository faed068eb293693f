---@meta moonbox.extension.pod

local pod = {}

---@type integer
pod.DIVERTED_MARK = nil

---Routes packets with DIVERTED_MARK back into the pod, and opens the sockets that a gateway takes them from.
---@param family "ipv4"|"ipv6"
---@return { listener: moonbox.core.Stream, datagrams: moonbox.core.Stream, raw: moonbox.core.Stream }
function pod.catch(family) end

---Applies all of them, or none.
---@param rules string As for `nft -f`.
function pod.loadRules(rules) end

---Gives what the gateway's `resolve` would, by way of sockets with this mark.
---@param mark integer
---@param name string
---@param recordType? integer
---@return string
function pod.resolve(mark, name, recordType) end

return pod
