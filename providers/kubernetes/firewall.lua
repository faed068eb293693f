---Closes a pod's network to all but the gateway. The rules belong to the pod's network namespace, so
---they hold when the gateway is dead.
local pod = require "moonbox.extension.pod"

local firewall = {}

---On the gateway's own packets. Setting a mark takes NET_ADMIN or NET_RAW, while root can take any uid.
firewall.GATEWAY_MARK = 0x6d01

---Unlike the namespaces of core/divert, a pod has a way out, which the gateway must keep. The addresses
---are those of divert.h.
local RULES = [[
define gateway = %d
define diverted = %d
table inet moonbox
delete table inet moonbox
table inet moonbox {
  chain divert {
    type route hook output priority mangle;
    oif != lo meta mark != $gateway meta l4proto { 6, 17 } meta mark set $diverted
  }
  chain deliver {
    type filter hook prerouting priority mangle;
    iif != lo accept
    ip daddr 127.0.0.53 meta l4proto { 6, 17 } tproxy ip to 127.0.0.54:53 accept
    meta mark $diverted meta nfproto ipv4 meta l4proto { 6, 17 } tproxy ip to 127.0.0.54:53 accept
    %s
  }
  chain seal {
    type filter hook postrouting priority filter; policy drop;
    oif lo accept
    meta mark $gateway accept
    icmpv6 type { nd-router-solicit, nd-neighbor-solicit, nd-neighbor-advert, mld2-listener-report } accept
  }
}
]]
local IPV6_RULE = "meta mark $diverted meta nfproto ipv6 meta l4proto { 6, 17 } tproxy ip6 to [::1]:53 accept"

---Can be repeated.
---@return table[] # For each address family, the sockets that the sandbox's traffic comes to.
function firewall.raise()
  local ipv4 = pod.catch("ipv4")
  local hasIpv6, ipv6 = pcall(pod.catch, "ipv6") -- without it, such packets are dropped
  pod.loadRules(RULES:format(firewall.GATEWAY_MARK, pod.DIVERTED_MARK, hasIpv6 and IPV6_RULE or ""))
  return { ipv4, hasIpv6 and ipv6 or nil }
end

return firewall
