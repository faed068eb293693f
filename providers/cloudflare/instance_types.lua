---Cloudflare's sizes of container. A Worker's is fixed when it is deployed, and the bridge does not
---tell it, but no two have the same memory.
local errors = require "moonbox.errors"

local instanceTypes = {}

local memoryMb = {
  lite = 256,
  basic = 1024,
  ["standard-1"] = 4096,
  ["standard-2"] = 6144,
  ["standard-3"] = 8192,
  ["standard-4"] = 12288,
}

-- The kernel keeps some memory to itself, and the machine may have some to spare.
local LEAST_SHARE, MOST_EXTRA_MB = 0.85, 384

---@param name? string
---@return integer? mb
function instanceTypes.memoryOf(name)
  return name
    and (
      memoryMb[name:lower()]
      or error(
        errors.new(
          "provider_misconfigured",
          ("Cloudflare has no instance type %q"):format(name),
          "set MOONBOX_INSTANCE_TYPE or instanceType to lite, basic, or standard-1 to standard-4"
        )
      )
    )
end

---@param name string
---@param meminfo string The container's /proc/meminfo.
function instanceTypes.check(name, meminfo)
  local wanted, found =
    instanceTypes.memoryOf(name), tonumber(meminfo:match "MemTotal:%s*(%d+)" or "0") // 1024
  if found < wanted * LEAST_SHARE or found > wanted + MOST_EXTRA_MB then
    errors.raise(
      "provider_misconfigured",
      ("the instance type %s has %d MB of memory, but the Worker's containers have %d"):format(
        name,
        wanted,
        found
      ),
      "deploy the Worker with that instance_type, or drop MOONBOX_INSTANCE_TYPE and instanceType"
    )
  end
end

return instanceTypes
