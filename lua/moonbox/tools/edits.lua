---Replaces passages of a text, and changes no byte outside them.
local errors = require "moonbox.errors"
local passage = require "moonbox.core.passage"
local text = require "moonbox.core.text"

local edits = {}

---@class moonbox.Edit
---@field oldText string
---@field newText string

---The ending of the line at `position`, or of the first line where that one has none.
---@param body string
---@param position integer
---@return string
local function endingAt(body, position)
  local feed = body:find("\n", position, true) or body:find("\n", 1, true)
  if not feed then
    return body:find("\r", 1, true) and "\r" or "\n"
  end
  return body:sub(feed - 1, feed) == "\r\n" and "\r\n" or "\n"
end

---Tries an exact match first. A looser form of the body is made only when a passage needs it.
---@param body string
---@return moonbox.core.Finder
local function locator(body)
  local exact, loose, looseWithEnding = passage.finder(body), nil, nil
  return function(wanted)
    local from, to, unique = exact(wanted)
    if not from then
      loose = loose or passage.finder(body, true)
      from, to, unique = loose(wanted)
    end
    if not from and wanted:find "[ \t]$" and wanted:find "%S" then
      -- Its last blanks can be left out only where the line ends.
      looseWithEnding = looseWithEnding or passage.finder(body .. "\n", true)
      from, to, unique = looseWithEnding(wanted .. "\n")
      to = from and to - (body:sub(to - 1, to) == "\r\n" and 2 or 1) or 0
    end
    return from, to, unique
  end
end

---@param body string
---@param list moonbox.Edit[]
---@param path string
---@return string
function edits.apply(body, list, path)
  local places, locate = {}, locator(body)
  for index, edit in ipairs(list) do
    local from, to, unique = locate(edit.oldText)
    local subject = #list == 1 and "oldText" or ("the oldText of edit %d of %d"):format(index, #list)
    if not from then
      errors.raise(
        "not_found",
        ("%s is not in %s"):format(subject, path),
        "read the file, and copy the passage from it"
      )
    elseif not unique then
      errors.raise(
        "invalid_options",
        ("%s occurs more than once in %s"):format(subject, path),
        "add the lines around it"
      )
    end
    local newText = edit.newText:gsub("\r?\n", endingAt(body, from))
    -- read_file shows the CR of a CRLF, so a line that is copied from it ends in half a line ending.
    local endsInHalf = edit.oldText:sub(-1) == "\r" and body:sub(to, to) == "\n"
    if endsInHalf then
      to = to - (body:sub(to - 1, to) == "\r\n" and 2 or 1)
    end
    if endsInHalf or body:sub(to + 1, to + 2) == "\r\n" then
      newText = newText:gsub("\r$", "")
    end
    places[index] = { index = index, from = from, to = to, newText = newText }
  end
  table.sort(places, function(a, b)
    return a.from < b.from or (a.from == b.from and a.index < b.index)
  end)
  local parts, done = {}, 0
  for order, place in ipairs(places) do
    if place.from <= done then
      local message = "edits %d and %d overlap in %s"
      errors.raise(
        "invalid_options",
        message:format(places[order - 1].index, place.index, path),
        "merge them into one"
      )
    end
    parts[2 * order - 1], parts[2 * order], done = body:sub(done + 1, place.from - 1), place.newText, place.to
  end
  parts[#parts + 1] = body:sub(done + 1)
  local edited = text.join(parts)
  if edited == body then
    errors.raise("invalid_options", "the edits change nothing in " .. path)
  end
  return edited
end

return edits
