-- The README and the manual say only what works.
local harness = require "spec.support.harness"
local moonbox = require "moonbox"

local function blocks(page, language)
  local found = {}
  for block in moonbox.fs.readFile(harness.root .. "/" .. page):gmatch("\n```" .. language .. "\n(.-)\n```") do
    found[#found + 1] = block
  end
  return found
end

local function saved(text)
  return harness.folder { ["block.lua"] = text } .. "/block.lua"
end

local pages = { "README.md" }
for _, entry in ipairs(moonbox.fs.listDir(harness.root .. "/docs")) do
  pages[#pages + 1] = entry.name:find "%.md$" and "docs/" .. entry.name or nil
end

describe("the manual", function()
  it("has a README whose commands work", function()
    local folder = harness.folder()
    local result = moonbox.process.run {
      argv = { "bash", "-euc", blocks("README.md", "sh")[2] },
      cwd = folder,
      env = { PATH = harness.program:match "(.*)/" .. ":" .. os.getenv "PATH" },
    }
    assert.same({ 0, "42\n" }, { result.exitCode, result.stdout }, result.stderr)
    assert.equal("directory", moonbox.fs.stat(folder .. "/project-copy/.git").type)
  end)

  it("has scripts that print what they promise", function()
    assert.equal("hello world\n\n", harness.ok { "script", saved(blocks("README.md", "lua")[1]) })
    assert.equal("Linux\n\t4\n\n", harness.ok { "script", saved(blocks("docs/lua-api.md", "lua")[1]) })
  end)

  for _, page in ipairs { "docs/definitions.md", "docs/limits.md" } do
    it("has a working definition in " .. page, function()
      assert.equal("hi\n", harness.ok { "run", "-f", saved(blocks(page, "lua")[1]), "-c", "echo hi" })
    end)
  end

  it("has no link that leads nowhere", function()
    for _, page in ipairs(pages) do
      local path = harness.root .. "/" .. page
      for file, anchor in moonbox.fs.readFile(path):gmatch "%]%(([%w_./-]*)#?([%w_-]*)%)" do
        local target = file == "" and path or path:gsub("[^/]*$", "") .. file
        assert.is_table(moonbox.fs.stat(target), page .. " links to " .. file)
        local heading = anchor ~= "" and "\n#+ " .. anchor:gsub("%-", "[ -]") .. "\n"
        local text = heading and moonbox.fs.readFile(target):lower():gsub("[`,.:]", "")
        assert.is_truthy(not heading or text:find(heading), page .. " links to " .. file .. "#" .. anchor)
      end
    end
  end)

  it("lists every page in the README, and every verb on the command line's page", function()
    local readme = moonbox.fs.readFile(harness.root .. "/README.md")
    for index = 2, #pages do
      assert.is_truthy(readme:find("(" .. pages[index] .. ")", 1, true), pages[index])
    end
    local page = moonbox.fs.readFile(harness.root .. "/docs/command-line.md")
    for verb in harness.ok({ "--help" }):gmatch "\n  (%l+)  " do
      assert.is_truthy(page:find("`" .. verb .. "[ `]"), verb)
    end
  end)
end)
