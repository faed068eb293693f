-- The manual against the program. manual_blocks_spec.lua runs its code.
local harness = require "spec.support.harness"
local manual = require "spec.support.manual.blocks"
local moonbox = require "moonbox"

local pages = manual.pages()

describe("the manual", function()
  it("has a table of providers and capabilities that agrees with `moonbox providers`", function()
    local head, body = manual.read("README.md"):match "\n| Capability (.-)\n.-\n(.-\n)\n"
    local names, listed, real = {}, {}, {}
    for name in head:gmatch "%w+" do
      names[#names + 1], listed[name] = name, {}
    end
    for capability, cells in body:gmatch "%(`(%w+)`%) |([^\n]*)" do
      local column = 0
      for cell in cells:gmatch "(.-)|" do
        column = column + 1
        listed[names[column]][capability] = cell:find "%S" and true
      end
    end
    for _, provider in ipairs(moonbox.json.decode(harness.ok { "providers", "--json" })) do
      real[provider.name] = {}
      for capability, isPresent in pairs(provider.capabilities) do
        real[provider.name][capability] = isPresent or nil
      end
    end
    assert.same(real, listed)
  end)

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
    local readme = manual.read "README.md"
    for index = 2, #pages do
      assert.is_truthy(readme:find("(" .. pages[index] .. ")", 1, true), pages[index])
    end
    local page = manual.read "docs/command-line.md"
    for verb in harness.ok({ "--help" }):gmatch "\n  (%l+)  " do
      assert.is_truthy(page:find("`" .. verb .. "[ `]"), verb)
    end
  end)
end)
