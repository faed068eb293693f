---The bash tool.
local jobs = require "moonbox.sandbox.jobs"
local text = require "moonbox.core.text"

local command = {}

local STATUS_TIMED_OUT, SIGKILL = 124, 9
local LONGEST_TIMEOUT_S = 30 * 24 * 3600

---The status that a shell would give.
---@param status moonbox.ExitStatus
---@return integer
function command.exitCode(status)
  return status.timedOut and STATUS_TIMED_OUT or status.exitCode or 128 + (status.signal or SIGKILL)
end

---Fills in `stdout`, `stderr` and `truncated`.
---@param result table
---@param tails table<"stdout"|"stderr", moonbox.core.Tail>
---@return table
function command.withOutput(result, tails)
  result.truncated = false
  for name, tail in pairs(tails) do
    local kept, shown, total = tail:result()
    if shown < total then
      result.truncated = true
      kept = ("[%s truncated: showing last %d of %d lines]\n"):format(name, shown, total) .. kept
    end
    result[name] = kept
  end
  return result
end

---@param sandbox moonbox.Sandbox
---@param input { command: string, timeout?: number }
---@param context moonbox.ToolContext
---@return table
function command.bash(sandbox, input, context)
  local request = jobs.request(sandbox, { command = input.command })
  request.timeoutMs = input.timeout
      and math.ceil(math.min(math.max(1, input.timeout), LONGEST_TIMEOUT_S) * 1000)
    or sandbox._definition.options.timeoutMs
  local stdout <close>, stderr = text.tail(), text.tail()
  local _ <close> = stderr
  local status = jobs.attend(sandbox, request, {
    mostBytes = sandbox._instance.mostOutputBytes,
    onData = function(chunk, stream)
      (stream == 1 and stdout or stderr):add(chunk)
      if context.onOutput then
        context.onOutput(chunk)
      end
    end,
  })
  local result = command.withOutput(
    { exitCode = command.exitCode(status) },
    { stdout = stdout, stderr = stderr }
  )
  local notice = status.timedOut
      and ("The command timed out after %g s and was killed.\n"):format(request.timeoutMs / 1000)
    or status.limit and ("The sandbox reached its %s limit.\n"):format(status.limit)
  if notice then
    result.stderr = result.stderr .. (result.stderr:find "[^\n]$" and "\n" or "") .. notice
  end
  return result
end

return command
