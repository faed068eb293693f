-- A pod spends most of its start waiting for the kubelet, so the topics run side by side. With
-- --filter, only the chosen cases run.
local cluster = require "spec.support.kubernetes.cluster"
local harness = require "spec.support.harness"
local tasks = require "moonbox.tasks"

local isFiltered = table.concat(arg, " "):find "%-%-filter" ~= nil

for _, topic in ipairs { "contract", "network", "lifecycle", "options", "failures", "privileges", "replicas" } do
  local previous
  for _, case in ipairs(require("spec.engines.kubernetes.cases." .. topic)) do
    local before = previous
    local task = not isFiltered
      and tasks.spawn(function()
        pcall(before and before.join, before)
        case[2]()
      end)
    previous = task
    it(topic .. ": " .. case[1], function()
      local ok, failure = pcall(task and task.join or case[2], task)
      assert(ok, tostring(failure))
    end)
  end
end

describe("a sandbox", function()
  for _, daemon in ipairs { "containerd", "apiserver" } do
    it("keeps its processes and their output when " .. daemon .. " is killed", function()
      local sandbox <close> = cluster.define():createScoped()
      local id = sandbox:spawn("echo before; until test -e go; do sleep 0.05; done; echo after; exit 7").id
      cluster.kill(daemon)
      harness.eventually(function()
        return pcall(sandbox.writeFile, sandbox, "go", "")
      end)
      local process, text = sandbox:process(id), ""
      for chunk in process.read, process do
        text = text .. chunk
      end
      assert.same({ "before\nafter\n", 7 }, { text, process:wait().exitCode })
    end)
  end
end)
