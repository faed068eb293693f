---Freezing a sandbox until its next use. A guest does that by itself; any other instance brings
---`pause` and `resume`.
local errors = require "moonbox.errors"
local transport = require "moonbox.transport"

---@class moonbox.Sandbox
local Sandbox = require "moonbox.sandbox"

---Stops every process where it is. The next call lets them go on. A stopped sandbox stays stopped.
function Sandbox:pause()
  self:_require("pause", "pause")
  local instance, state = self._instance, self._definition.provider.state
  if self:_currentRecord().paused or (state and state(self.id) == "stopped") then
    return
  elseif instance.pause and instance.resume then
    -- Noted first, since resuming what is not paused does no harm.
    self:_updateRecord(function(record)
      record.paused = true
    end)
    self:shutdown()
    instance.pause()
  elseif instance.connect then
    transport.call(self, "pause")
  else
    errors.raise(
      "capability_unsupported",
      ("the provider %s needs both pause and resume"):format(self._definition.providerName)
    )
  end
end

---Lets a paused sandbox go on and starts a stopped one, as any other use would.
function Sandbox:resume()
  self:_currentRecord()
  if self._record.paused then
    self._instance.resume()
    self:_updateRecord(function(record)
      record.paused = nil
    end)
  elseif self._instance.connect and self.capabilities.pause then
    transport.call(self, "resume")
  end
  self:_transport()
end
