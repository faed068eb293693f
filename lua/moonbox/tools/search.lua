---The glob and grep tools. core/search finds the rows; this cuts them to size.
local errors = require "moonbox.errors"
local inputs = require "moonbox.tools.inputs"
local jobs = require "moonbox.sandbox.jobs"
local tasks = require "moonbox.tasks"
local text = require "moonbox.core.text"
local transport = require "moonbox.transport"

local search = {}

---@class moonbox.GrepInput
---@field pattern string
---@field path? string
---@field glob? string
---@field ignoreCase? boolean
---@field literal? boolean
---@field context? integer
---@field limit? integer
---@field outputMode? "content"|"files_with_matches"|"count"

local DEFAULT_LIMIT = 100
local MOST_SKIPPED = 10
local MODES = { files_with_matches = 0, content = 1, count = 2 }

---Models often write a glob from "./", or as an absolute path.
---@param glob? string
---@param root string
---@return string?
local function fromRoot(glob, root)
  local negation, rest = (glob or ""):match "^(!?)(.*)$"
  for _, start in ipairs { "./", root .. "/" } do
    if rest:sub(1, #start) == start then
      return negation .. "/" .. rest:sub(#start + 1)
    end
  end
  return rest ~= "" and glob or nil
end

---@param sandbox moonbox.Sandbox
---@param request table
---@return string rows
local function fetchRows(sandbox, request)
  local options = sandbox._definition.options
  request.glob, request.size = fromRoot(request.glob, request.path), text.MOST_BYTES
  request.user, request.home = jobs.user(sandbox), options.envs.HOME or (sandbox._instance.env or {}).HOME
  return tasks.within(options.timeoutMs, "while searching " .. request.path, function()
    local ok, answer = pcall(transport.call, sandbox, "search", request)
    if not ok and errors.is(answer, "capability_unsupported") then
      return require("moonbox.tools.remote_search").rows(sandbox, request)
    end
    return ok and (answer.bytes or "") or error(answer, 0)
  end)
end

---@class moonbox.SearchPage
---@field rows string[]
---@field matches integer How many of the rows are matches.
---@field cut? "rows"|"bytes" What ran out.
---@field skipped string[]

---@param sandbox moonbox.Sandbox
---@param request table
---@return moonbox.SearchPage
local function find(sandbox, request)
  local page = { rows = {}, matches = 0, skipped = {} }
  local rows, room, most = page.rows, text.MOST_BYTES, request.mostFiles or math.huge
  for kind, row in fetchRows(sandbox, request):gmatch "(.)([^\0]*)\0" do
    if kind == "n" or (kind == "s" and row:sub(1, #request.path + 2) == request.path .. ": ") then
      errors.raise("io_failed", "cannot search " .. text.clip(row))
    elseif kind == "s" then
      page.skipped[#page.skipped + 1] = text.clip(row)
    elseif not page.cut and (kind ~= "b" or #rows > 0) then
      local shown = kind == "b" and "--" or text.clip(row)
      room = room - #shown - 1
      page.cut = #rows == most and "rows" or room < 0 and "bytes" or nil
      if not page.cut then
        rows[#rows + 1], page.matches = shown, page.matches + (kind == "m" and 1 or 0)
      end
    end
  end
  return page
end

---Why a glob that names another folder finds nothing.
---@param page moonbox.SearchPage
---@param glob? string
---@param root string
---@return string?
local function strayNote(page, glob, root)
  local first = glob and not page.rows[1] and glob:sub(1, #root + 1) ~= root .. "/" and glob:match "^([^/]*)/"
  if root ~= "/" and (first == "" or first == ".." or first == "~" or first == "$HOME") then
    return ("(A glob matches only below %s. Give another folder as path.)"):format(root)
  end
end

---@param page moonbox.SearchPage
---@param nothing string
---@param note? string
---@return string
local function render(page, nothing, note)
  local parts = { page.rows[1] and table.concat(page.rows, "\n") or nothing, note }
  if page.skipped[1] then
    local listed = table.concat(page.skipped, "; ", 1, math.min(#page.skipped, MOST_SKIPPED))
    parts[#parts + 1] = ("[Not searched: %s%s]"):format(
      listed,
      page.skipped[MOST_SKIPPED + 1] and "; and more" or ""
    )
  end
  return table.concat(parts, "\n\n")
end

---@param sandbox moonbox.Sandbox
---@param input { pattern: string, path?: string, limit?: integer }
---@return table
function search.glob(sandbox, input)
  local path = inputs.path(sandbox, input.path)
  local page = find(sandbox, { path = path, glob = input.pattern, mostFiles = input.limit or DEFAULT_LIMIT })
  local note = page.cut
    and ("(Results truncated: these are the first %d. Narrow the pattern or the path.)"):format(#page.rows)
  return {
    content = render(page, "No files found", note or strayNote(page, input.pattern, path)),
    count = #page.rows,
    path = path,
    truncated = note ~= nil,
  }
end

---@param sandbox moonbox.Sandbox
---@param input moonbox.GrepInput
---@return table
function search.grep(sandbox, input)
  local path, mode = inputs.path(sandbox, input.path), input.outputMode or "content"
  local limit = input.limit or DEFAULT_LIMIT
  local page = find(sandbox, {
    path = path,
    glob = input.glob,
    pattern = input.pattern,
    literal = input.literal,
    ignoreCase = input.ignoreCase,
    mode = MODES[mode],
    context = input.context,
    mostLines = limit,
    mostFiles = mode ~= "content" and limit or nil,
  })
  local count = mode == "count" and 0 or page.matches
  for _, row in ipairs(mode == "count" and page.rows or {}) do
    count = count + (tonumber(row:match ":(%d+)$") or 0)
  end
  local note
  if page.cut == "bytes" then
    note = "[Output truncated at 50 KiB. Narrow the pattern or the path.]"
  elseif page.cut or (mode == "content" and count >= limit) then
    note = ("[Match limit reached (%d). Raise the limit, or narrow the pattern.]"):format(limit)
  end
  local content = render(page, "No matches found", note or strayNote(page, input.glob, path))
  return { content = content, matchCount = count, outputMode = mode, path = path, truncated = note ~= nil }
end

return search
