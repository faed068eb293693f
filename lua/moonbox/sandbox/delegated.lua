---Calls that are the provider's own from end to end, and are refused where it lacks them.
local errors = require "moonbox.errors"

---@class moonbox.Sandbox
local Sandbox = require "moonbox.sandbox"

local capabilities =
  { pause = "pause", snapshot = "snapshots", restore = "snapshots", fork = "snapshots", diff = "snapshots" }

for name, capability in pairs(capabilities) do
  ---@param self moonbox.Sandbox
  Sandbox[name] = function(self, ...)
    self:_require(capability, name)
    local operation = self._instance[name]
    if not operation then
      errors.raise(
        "capability_unsupported",
        ("the provider %s has no %s"):format(self._definition.providerName, name)
      )
    end
    return operation(...)
  end
end
