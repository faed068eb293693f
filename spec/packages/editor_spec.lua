local Editor = require "spec.support.packages.editor"
local Machine = require "spec.support.packages.machine"
local checks = require "spec.support.checks"
local harness = require "spec.support.harness"
local manual = require "spec.support.manual.blocks"

local START = 'local moonbox = require "moonbox"\nreturn moonbox.defineSandbox {\n'

describe("an editor with the installed types and the manual's settings", function()
  local editor
  lazy_setup(function()
    local prefix = harness.folder()
    Machine.onHost("cmake", "--install", "build/release", "--prefix", prefix)
    editor = Editor.start((manual.blockWith("docs/install.md", "workspace.library"):gsub("/usr", prefix)))
  end)
  lazy_teardown(function()
    editor:stop()
  end)

  it("finds a wrong type and an unknown method", function()
    local passes, report = editor:check(START .. [[
      backend = moonbox.backend("native", { memory = "4G" }),
      onSession = function(ctx) ctx.use():writeFlie("a", "b") end,
    }]])
    assert.is_false(passes)
    checks.contains(report, "Cannot assign `string` to `integer", "Undefined field `writeFlie`")
  end)

  it("finds nothing in the manual's definitions and scripts", function()
    local functions = {}
    for _, page in ipairs(manual.pages()) do
      for _, block in ipairs(manual.blocks(page)) do
        if block.text:find 'require "moonbox"' then
          functions[#functions + 1] = ("function()\n%send,\n"):format(block.text)
        end
      end
    end
    assert.is_true(#functions > 5)
    assert(editor:check("return {\n" .. table.concat(functions) .. "}"))
  end)

  it("completes fields, options and methods", function()
    checks.contains(editor:completions(START .. "|}"), "onSession", "workspace")
    checks.contains(
      editor:completions(START .. 'backend = moonbox.backend("native", { | }) }'),
      "networkPolicy"
    )
    local methods = editor:completions(START .. "onSession = function(ctx) ctx.use():|\nend }")
    checks.contains(methods, "writeFile", "snapshot")
    checks.lacks(methods, "_transport")
  end)
end)
