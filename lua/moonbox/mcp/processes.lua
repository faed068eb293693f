---The MCP tools for background processes.
local command = require "moonbox.tools.command"
local errors = require "moonbox.errors"
local inputs = require "moonbox.tools.inputs"
local json = require "moonbox.core.json"
local shapes = require "moonbox.tools.shapes"
local text = require "moonbox.core.text"
local transport = require "moonbox.transport"

local object, record = shapes.object, shapes.record

local LONGEST_WAIT_S = 3600
local MOST_LISTED = 200
local RUNNING = 0

local id = shapes.text "The id from process_start or process_list."
local state = record { id = "string", running = "boolean", exitCode = "integer?" }

---@type moonbox.ToolDescription[]
local list = {
  {
    name = "process_start",
    description = "Starts a command in the background, such as a server, and returns at once. It runs until it "
      .. "ends, is killed, or the sandbox stops.",
    inputSchema = object({
      command = shapes.text "The command, for bash.",
      workingDirectory = shapes.string "Default: the sandbox's working directory.",
      stdin = shapes.flag "Keeps its input open for process_input.",
    }, { "command" }),
    outputSchema = record { id = "string", pid = "integer" },
  },
  {
    name = "process_output",
    description = "Returns what a background process has printed since the last call, cut as for bash, and "
      .. "whether it still runs.",
    inputSchema = object({
      id = id,
      wait = shapes.integer("First waits up to this many seconds for the process to end.", 0, LONGEST_WAIT_S),
    }, { "id" }),
    outputSchema = record {
      id = "string",
      running = "boolean",
      exitCode = "integer?",
      stdout = "string",
      stderr = "string",
      truncated = "boolean",
    },
    annotations = shapes.READ_ONLY,
  },
  {
    name = "process_input",
    description = "Writes to the input of a background process that was started with stdin.",
    inputSchema = object({
      id = id,
      text = shapes.string "Sent as it is, so end a line with a line feed.",
      close = shapes.flag "Closes the input afterwards.",
    }, { "id" }),
    outputSchema = state,
  },
  {
    name = "process_kill",
    description = "Ends a background process and all that it started: SIGTERM, then SIGKILL after half a second.",
    inputSchema = object({ id = id, signal = shapes.text "Sends only this signal, such as INT." }, { "id" }),
    outputSchema = state,
  },
  {
    name = "process_list",
    description = "Lists the sandbox's latest 200 processes, whether they run or have ended.",
    inputSchema = object({}, {}),
    outputSchema = object({
      processes = {
        type = "array",
        items = record { id = "string", running = "boolean", exitCode = "integer?", command = "string" },
      },
    }, { "processes" }),
    annotations = shapes.READ_ONLY,
  },
}

---@param sandbox moonbox.Sandbox
---@param process moonbox.Process
---@return table
local function describe(sandbox, process)
  local fields = transport.call(sandbox, "jobs", { job = tonumber(process.id) })
  local running = fields.state == RUNNING
  local exitCode = not running and command.exitCode(require("moonbox.sandbox.jobs").status(fields)) or nil
  return { id = process.id, running = running, exitCode = exitCode }
end

---@param bytes string
---@return integer # How many bytes at its end begin a UTF-8 character and do not finish it.
local function unfinished(bytes)
  local last = bytes:sub(-3):match "[\xC2-\xF4][\x80-\xBF]*$"
  local first = last and last:byte()
  return last and #last < (first >= 0xF0 and 4 or first >= 0xE0 and 3 or 2) and #last or 0
end

---@type table<string, fun(sandbox: moonbox.Sandbox, input: table, context: moonbox.McpContext): table>
local calls = {}

function calls.process_start(sandbox, input)
  local process <close> = sandbox:spawn {
    command = input.command,
    workingDirectory = inputs.path(sandbox, input.workingDirectory),
    stdin = input.stdin,
  }
  return { id = process.id, pid = process.pid or 0 }
end

function calls.process_output(sandbox, input, context)
  local seen = context.offsets[input.id] or { stdout = 0, stderr = 0 }
  local process <close> =
    sandbox:process(input.id, { stdoutOffset = seen.stdout, stderrOffset = seen.stderr, follow = false })
  if (input.wait or 0) > 0 then
    local ok, failure = pcall(process.wait, process, { timeoutMs = input.wait * 1000 })
    if not ok and not errors.is(failure, "timeout") then
      error(failure, 0)
    end
  end
  -- The state is taken first, so that a process that shows as ended has no output left.
  local result = describe(sandbox, process)
  local offsets = { stdout = seen.stdout, stderr = seen.stderr }
  local tails = { stdout = text.tail(), stderr = text.tail() }
  local held = { stdout = "", stderr = "" } -- half a character waits for the next call
  for chunk, name, missing in process.read, process do
    local bytes = held[name] .. chunk
    local whole = #bytes - (result.running and unfinished(bytes) or 0)
    tails[name]:add(bytes:sub(1, whole))
    offsets[name] = offsets[name] + (missing and #held[name] + missing or whole)
    held[name] = bytes:sub(whole + 1)
  end
  context.offsets[input.id] = offsets
  return command.withOutput(result, tails)
end

function calls.process_input(sandbox, input)
  local process <close> = sandbox:process(input.id)
  if input.text then
    process:write(input.text)
  end
  if input.close then
    process:closeStdin()
  end
  return describe(sandbox, process)
end

function calls.process_kill(sandbox, input)
  local process <close> = sandbox:process(input.id)
  process:kill(input.signal)
  return describe(sandbox, process)
end

function calls.process_list(sandbox)
  local all, latest = sandbox:processes(), json.array()
  for index = math.max(1, #all - MOST_LISTED + 1), #all do
    local info = all[index]
    local running = info.state == "running"
    latest[#latest + 1] = {
      id = info.id,
      running = running,
      exitCode = not running and command.exitCode(info) or nil,
      command = text.clip(info.command),
    }
  end
  return { processes = latest }
end

return { list = list, calls = calls }
