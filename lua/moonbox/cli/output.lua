---Tables and JSON on stdout.
local json = require "moonbox.core.json"
local messages = require "moonbox.messages"

local output = {}

---@param rows any[][]
---@return string
function output.columns(rows)
  local cells, widths, lines = {}, {}, {}
  for index, row in ipairs(rows) do
    cells[index] = {}
    for column, cell in ipairs(row) do
      local text = messages.printable(cell):gsub("[\n\t]", " ")
      cells[index][column], widths[column] = text, math.max(widths[column] or 0, utf8.len(text) or #text)
    end
  end
  for index, row in ipairs(cells) do
    for column = 1, #row - 1 do
      row[column] = row[column] .. (" "):rep(widths[column] - (utf8.len(row[column]) or #row[column]))
    end
    lines[index] = table.concat(row, "  ") .. "\n"
  end
  return table.concat(lines)
end

---@param value any
function output.json(value)
  io.write(json.encode(value, { pretty = true, replaceInvalid = true }), "\n")
end

---@param options { json?: boolean }
---@param items table[]
---@param headings string[]
---@param toRow fun(item: table): any[]
function output.listing(options, items, headings, toRow)
  if options.json then
    return output.json(json.array(items))
  end
  local rows = { headings }
  for index, item in ipairs(items) do
    rows[index + 1] = toRow(item)
  end
  io.write(output.columns(rows))
end

---@param ms? integer
---@return string
function output.time(ms)
  local ok, text = pcall(os.date, "%Y-%m-%d %H:%M:%S", (ms or 0) // 1000)
  return ok and ms and ms > 0 and text --[[@as string]] or "-"
end

return output
