---How a gateway reaches into a native sandbox.
local guest = require "moonbox.host.guest"
local store = require "moonbox.store"

local network = {}

local NETFILTER_SETTLES_MS = 100

---A throwaway's caller is its keeper, and can load what that needs while the guest starts.
function network.warmUp()
  require("moonbox.tasks").spawn(function()
    for _, name in ipairs { "keeper", "keeper.callers", "keeper.client", "network.log", "extension.plumbing" } do
      require("moonbox." .. name)
    end
  end)
end

---@param folder string
---@return string
function network.lookupsFile(folder)
  return guest.jobsFolder(folder) .. "/lookups"
end

---@param folder string
---@return moonbox.Plumbing?
function network.open(folder)
  local process = require("moonbox.core.child").holderOf(guest.jobsFolder(folder))
  if not process then
    return nil
  end
  local plumbing = { id = tostring(process:pid()) }

  function plumbing.wait()
    process:wait()
    require("moonbox.tasks").spawn(function()
      local _ <close> = plumbing.netfilter
      require("moonbox.core.task").sleep(NETFILTER_SETTLES_MS)
    end)
  end

  function plumbing.attach(gateway)
    local attached = require("moonbox.extension.plumbing").attach(process)
    plumbing.netfilter = attached.netfilter -- closing it now would wait for the kernel
    for _, family in ipairs(attached) do
      gateway:accept(family.listener)
      gateway:receive(family.datagrams, family.raw)
    end
  end

  function plumbing.connect(port)
    return require("moonbox.extension.plumbing").connect(process, port)
  end

  function plumbing.trust(bundle, own)
    local hasImage = require("moonbox.core.fs").stat(folder .. store.IMAGE_PIN) ~= nil
    require("moonbox.extension.plumbing").overlay(
      process,
      require "moonbox.network.trust"(bundle, own, hasImage)
    )
  end

  return plumbing
end

return network
