-- The pages of the manual, and their code blocks.
local harness = require "spec.support.harness"
local moonbox = require "moonbox"

local manual = {}

function manual.read(page)
  return moonbox.fs.readFile(harness.root .. "/" .. page)
end

function manual.pages()
  local pages = { "README.md", "examples/README.md" }
  for _, entry in ipairs(moonbox.fs.listDir(harness.root .. "/docs")) do
    pages[#pages + 1] = entry.name:find "%.md$" and "docs/" .. entry.name or nil
  end
  return pages
end

-- Each has `page`, `line`, `language`, `text`, and `needs` if its first line is a comment that starts
-- with "Needs". An indented block counts as one with no language.
function manual.blocks(page)
  local blocks, open, number, previous = {}, nil, 0, ""
  for line in manual.read(page):gmatch "([^\n]*)\n" do
    number = number + 1
    local language = line:match "^%s*```(.*)" or line:match "^%s*~~~(.*)"
    if open and language then
      open.needs = open.text:match "^[#/-]+ Needs ([^\n]+)"
      open = nil
    elseif open then
      open.text = open.text .. line .. "\n"
    elseif language or (previous == "" and line:find "^    ") then
      blocks[#blocks + 1] = { page = page, line = number, language = language or "", text = "" }
      open = language and blocks[#blocks]
    end
    previous = line
  end
  assert(not open, page .. " ends inside a block")
  return blocks
end

-- The one block of a page that holds `text`.
function manual.blockWith(page, text)
  for _, block in ipairs(manual.blocks(page)) do
    if block.text:find(text, 1, true) then
      return block.text
    end
  end
  error(("%s has no block with %q"):format(page, text))
end

return manual
