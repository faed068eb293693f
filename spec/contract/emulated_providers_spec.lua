local conformance = require "spec.support.conformance"
local harness = require "spec.support.harness"
local moonbox = require "moonbox"

local LACKING = "edgeEgressEnforcement isolation users previewUrls rawProviderHandle journaledExec terminals "
  .. "snapshots templates pause hostCommands "
local LEAST = LACKING .. "find stop streamingExec backgroundProcesses "

local function withTools(provider, command)
  local tools = harness.folder()
  assert.equal(0, moonbox.process.run({ command = command, cwd = tools }).exitCode)
  local file =
    harness.definition(("{ backend = moonbox.backend(%q, { tools = %q }) }"):format(provider, tools))
  return { provider, "-f", file }
end

describe("the contract is kept by", function()
  it("a plugin with only exec, readFile and writeFile, on BusyBox", function()
    conformance.expectPass(withTools("bare", "busybox --install -s ."), LEAST)
  end)

  it("a plugin that blocks, with bash as its sh", function()
    conformance.expectPass(withTools("blocking", "ln -s /bin/bash sh"), LEAST .. "concurrentExec")
  end)

  it("a plugin that streams and has spawn", function()
    conformance.expectPass({ "spawning" }, LACKING .. "find stop")
  end)
end)
