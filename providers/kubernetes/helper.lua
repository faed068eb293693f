---The life of a pod's init container: `moonbox pod`. It delivers the guest, and where the policy is
---enforced it stays on as the gateway.
local errors = require "moonbox.errors"
local fs = require "moonbox.core.fs"
local layout = require "moonbox.providers.kubernetes.layout"
local writeFile = require("moonbox.host.fs").writeFile

local helper = {}

local FOR_ALL, PROGRAM, READABLE = tonumber("777", 8), tonumber("755", 8), tonumber("644", 8)

function helper.deliver()
  for _, name in ipairs { "workspace", "jobs" } do
    local folder = layout.FILES .. "/" .. name
    if not fs.stat(folder) then -- only the node knows which user the image has
      fs.makeDir(folder .. ".new")
      fs.setAttributes(folder .. ".new", { mode = FOR_ALL })
      fs.rename(folder .. ".new", folder)
    end
  end
  if not fs.stat(layout.GUEST) then
    writeFile(layout.DELIVERY .. "/resolv.conf", "nameserver 127.0.0.53\n", { mode = READABLE })
    local guest = assert(fs.readFile(require("moonbox.paths").installed "moonbox-guest"))
    writeFile(layout.GUEST, guest, { mode = PROGRAM })
  end
end

---The kubelet starts the sandbox's container once this has returned.
function helper.await()
  require("moonbox.tasks").poll(function()
    return fs.stat(layout.GUEST)
  end)
end

function helper.gateway()
  local firewall = require "moonbox.providers.kubernetes.firewall"
  local ok, families = pcall(firewall.raise)
  if not ok then
    errors.raise("capability_unsupported", ("%s: %s"):format(layout.CANNOT_DIVERT, families))
  end
  require("moonbox.extension.gateway").markSockets(firewall.GATEWAY_MARK)
  require("moonbox.keeper.resolver").use(function(name, recordType)
    return require("moonbox.extension.pod").resolve(firewall.GATEWAY_MARK, name, recordType)
  end)
  local listener = require("moonbox.core.socket").listen(layout.GATEWAY, layout.GATEWAY_SOCKET)
  -- Only now, so that no command can run in a pod whose network is open.
  helper.deliver()
  require("moonbox.keeper.outpost").run(layout.GATEWAY, listener, families)
end

return helper
