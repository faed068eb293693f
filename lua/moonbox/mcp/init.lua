---The Model Context Protocol server: the agent tools and background processes, on one sandbox.
local Rpc = require "moonbox.mcp.rpc"
local core = require "moonbox.core.task"
local errors = require "moonbox.errors"
local inputs = require "moonbox.tools.inputs"
local json = require "moonbox.core.json"
local processes = require "moonbox.mcp.processes"
local tasks = require "moonbox.tasks"
local text = require "moonbox.core.text"
local tools = require "moonbox.tools"

local mcp = {}

---@class moonbox.McpContext: moonbox.ToolContext
---@field offsets table<string, { stdout: integer, stderr: integer }> How far each process's output has been given.

local LATEST_VERSION = "2025-11-25"
local VERSIONS =
  { [LATEST_VERSION] = true, ["2025-06-18"] = true, ["2025-03-26"] = true, ["2024-11-05"] = true }
local FIRST_PROGRESS_MS, PROGRESS_EVERY_MS = 100, 500
local LAST_CALLS_MS, CLEAN_UP_MS = 3000, 6000
local PROGRESS_MESSAGE_BYTES = 200
local TOLERANT = { replaceInvalid = true }

local listed, byName = {}, {}
for _, catalog in ipairs { tools.list, processes.list } do
  for _, tool in ipairs(catalog) do
    listed[#listed + 1], byName[tool.name] = tool, tool
  end
end

---@param params table
---@return string
local function initialize(params)
  return json.encode {
    protocolVersion = VERSIONS[params.protocolVersion] and params.protocolVersion or LATEST_VERSION,
    capabilities = { tools = {} },
    serverInfo = { name = "moonbox", version = require("moonbox.core.system").version },
    instructions = "These tools all work in one Linux sandbox, whose files last from call to call. "
      .. "Use bash for commands that end, and process_start for servers and watchers.",
  }
end

---Reports the seconds spent and the latest line of output, until the task is closed.
---@param rpc moonbox.Rpc
---@param token string|number
---@param context moonbox.ToolContext
---@return moonbox.Task
local function reportProgress(rpc, token, context)
  local began, recent = core.now(), ""
  function context.onOutput(chunk)
    recent = (recent .. chunk:sub(-PROGRESS_MESSAGE_BYTES)):sub(-PROGRESS_MESSAGE_BYTES)
  end
  return tasks.spawn(function()
    core.sleep(FIRST_PROGRESS_MS)
    while true do
      local line = recent:match "([^\r\n]+)%s*$"
      rpc:notify("notifications/progress", {
        progressToken = token,
        progress = math.floor(core.now() - began) / 1000,
        message = line and text.clip(line),
      })
      core.sleep(PROGRESS_EVERY_MS)
    end
  end)
end

---A tool's failure is a result, so that the model sees it and can try again.
---@param ok boolean
---@param result any
---@return string
local function toolResult(ok, result)
  if ok then
    local encoded = json.encode(result, TOLERANT)
    return '{"content":[{"type":"text","text":'
      .. text.quoteJson(encoded)
      .. '}],"structuredContent":'
      .. encoded
      .. "}"
  elseif not errors.is(result) then
    error(result, 0)
  end
  local said = result.hint and result.message .. "; " .. result.hint or result.message
  return json.encode({ content = { { type = "text", text = said } }, isError = true }, TOLERANT)
end

---Serves one client until its input ends. The sandbox opens meanwhile, so that a slow start does not
---hold up the handshake.
---@param open fun(): moonbox.Sandbox
---@param input moonbox.core.Stream
---@param output moonbox.core.Stream
function mcp.serve(open, input, output)
  local rpc, sandbox
  local opened, stamps, offsets = core.event(), {}, {}

  ---@param tool moonbox.ToolDescription
  ---@param arguments any
  ---@param context moonbox.McpContext
  ---@return table
  local function run(tool, arguments, context)
    while not sandbox do
      opened:wait()
    end
    local own = processes.calls[tool.name]
    return own and own(sandbox, inputs.check(tool, arguments), context)
      or tools.call(sandbox, tool.name, arguments, context)
  end

  rpc = Rpc.new(output, {
    initialize = initialize,
    ping = function()
      return "{}"
    end,
    ["tools/list"] = function()
      return json.encode { tools = listed }
    end,
    ["tools/call"] = function(params)
      local tool = byName[params.name]
      if not tool then
        return nil, Rpc.INVALID_PARAMS, ("there is no tool %s"):format(params.name)
      end
      local context = { stamps = stamps, offsets = offsets }
      local token = type(params._meta) == "table" and params._meta.progressToken
      local _ <close> = token and reportProgress(rpc, token, context) or nil
      return toolResult(tasks.try(run, tool, params.arguments, context))
    end,
    ["notifications/cancelled"] = function(params)
      rpc:withdraw(params.requestId)
    end,
  })

  local _ <close> = tasks.defer(function()
    local _ <close> = sandbox
    rpc:cancelAll()
    rpc:settle(CLEAN_UP_MS)
  end)
  tasks.all {
    function()
      sandbox = open()
      opened:wake()
    end,
    function()
      rpc:serve(input)
    end,
  }
  rpc:settle(LAST_CALLS_MS)
end

return mcp
