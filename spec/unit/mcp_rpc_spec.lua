local Rpc = require "moonbox.mcp.rpc"
local core = require "moonbox.core.task"
local harness = require "spec.support.harness"
local tasks = require "moonbox.tasks"

describe("the calls of MCP", function()
  it("run 1024 side by side, and the rest in their turn", function()
    local running, most, answers, gate = 0, 0, 0, core.event()
    local isOpen = false
    local function hold()
      running = running + 1
      most = math.max(most, running)
      while not isOpen do
        gate:wait()
      end
      running = running - 1
      return "{}"
    end
    local output = {}
    function output.write(_, line)
      answers = answers + (line:find '"result"' and 1 or 0)
    end
    local input <close>, client = require("moonbox.core.stream").pipe()
    local _ <close> = tasks.spawn(function()
      Rpc.new(output, { hold = hold }):serve(input)
    end)
    local lines = {}
    for id = 1, 1100 do
      lines[id] = ('{"jsonrpc":"2.0","id":%d,"method":"hold"}\n'):format(id)
    end
    client:write(table.concat(lines))
    client:close()
    harness.eventually(function()
      return running >= 1024
    end)
    isOpen = true
    gate:wake()
    harness.eventually(function()
      return answers == 1100
    end)
    assert.equal(1024, most)
  end)
end)
