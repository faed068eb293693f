---Search for a sandbox that has no guest. The same C code runs on the host, over what it asks to
---have fetched: first folders and ignore files, a level at a time, then the files that count.
local engine = require "moonbox.extension.search"
local errors = require "moonbox.errors"
local inputs = require "moonbox.tools.inputs"
local tables = require "moonbox.tables"
local tasks = require "moonbox.tasks"

local remote = {}

local AT_ONCE = 8
local LARGEST_FILE = 256 << 20
local MOST_ENTRIES = 2000000
local BATCH_FILES, BATCH_BYTES = 64, 1 << 20
local KINDS = { file = "f", directory = "d" }

---A path that cannot be read is passed over. A provider that fails ends the search.
---@param operation function
---@return any result
---@return moonbox.Error? failure
local function attempt(operation, ...)
  local ok, result, cut = pcall(operation, ...)
  if ok then
    return not cut and result or nil, cut and errors.new("io_failed", "it is over 256 MiB") or nil
  elseif errors.is(result) and result.reason then
    return nil, result
  end
  error(result, 0)
end

---@param sandbox moonbox.Sandbox
---@param request table
---@return string rows One for each file that the request covers.
---@return table<string, integer> sizes By path.
local function listFiles(sandbox, request)
  local listing = { path = request.path, glob = request.glob, home = request.home or inputs.home(sandbox) }
  local listings, contents, sizes, entryCount = {}, {}, {}, 0

  ---@param wanted string
  local function fetch(wanted)
    local path = wanted:sub(2)
    if wanted:sub(1, 1) == KINDS.file then
      local bytes, failure = attempt(sandbox.readFile, sandbox, path, { maxBytes = LARGEST_FILE })
      contents[path] = bytes or (failure and failure.reason == "EISDIR" and "") or false
      return
    end
    local entries, failure = attempt(sandbox.listDir, sandbox, path)
    for index, entry in ipairs(entries or {}) do
      sizes[path:gsub("^/$", "") .. "/" .. entry.name] = entry.size
      entries[index], entryCount = (KINDS[entry.type] or "o") .. entry.name .. "\0", entryCount + 1
    end
    listings[path] = entries and table.concat(entries)
      or (not errors.is(failure, "not_found") and engine.FORBIDDEN)
    if entryCount > MOST_ENTRIES then
      errors.raise(
        "io_failed",
        ("%s has over %d entries"):format(request.path, MOST_ENTRIES),
        "narrow the path"
      )
    end
  end

  fetch(KINDS.directory .. request.path)
  while true do
    local rows, missing = engine.run(listing, listings, contents)
    if missing == "" then
      return rows, sizes
    end
    -- Ignore files go first, since they may rule folders out.
    local files = tables.collect(("\0" .. missing):gmatch "\0(f[^\0]*)")
    tasks.each(files[1] and files or tables.collect(missing:gmatch "[^\0]+"), AT_ONCE, fetch)
  end
end

---@param paths string[]
---@param sizes table<string, integer>
---@return string[][]
local function inBatches(paths, sizes)
  local batches, batch, bytes = {}, {}, math.huge
  for _, path in ipairs(paths) do
    local size = (sizes[path] or 0) + 16 * #path -- the paths must also fit in one command
    if #batch == BATCH_FILES or bytes + size > BATCH_BYTES then
      batch, bytes = {}, 0
      batches[#batches + 1] = batch
    end
    batch[#batch + 1], bytes = path, bytes + size
  end
  return batches
end

---Reads small files with one command, since each request may cross an ocean. Any that it cannot read
---are left out, to be tried alone.
---@param sandbox moonbox.Sandbox
---@param batch string[]
---@return table<string, string>
local function readTogether(sandbox, batch)
  if #batch == 1 then
    return {}
  end
  local mark = require("moonbox.core.system").randomHex(32)
  local script = 'for file; do [ -f "$file" ] && cat "$file"; printf "%s%d" "$0" "$(($? != 0))"; done'
  local result =
    sandbox:run { argv = { "sh", "-c", script, mark, table.unpack(batch) }, workingDirectory = "/" }
  local contents, from = {}, 1
  for _, path in ipairs(not result.truncated and batch or {}) do
    local first, last = result.stdout:find(mark, from, true)
    if not first then
      break
    end
    contents[path] = result.stdout:sub(last + 1, last + 1) == "0" and result.stdout:sub(from, first - 1)
      or nil
    from = last + 2
  end
  return contents
end

---@param sandbox moonbox.Sandbox
---@param request table
---@param path string
---@param bytes? string Its contents, where they have been fetched.
---@return string rows
local function searchFile(sandbox, request, path, bytes)
  local failure
  if not bytes then
    bytes, failure = attempt(sandbox.readFile, sandbox, path, { maxBytes = LARGEST_FILE })
  end
  if not bytes then
    return failure and ("s%s: %s\0"):format(path, failure.message:match "([^:]*)$":gsub("^ ", "")) or ""
  end
  local single = tables.copy(request, { path = path })
  return (engine.run(single, {}, { [path] = bytes }, true))
end

---@param sandbox moonbox.Sandbox
---@param request table A SEARCH request.
---@return string rows At least those that a guest would answer with.
function remote.rows(sandbox, request)
  local root = sandbox:stat(request.path)
  if not root then
    errors.raise("not_found", ("cannot search %s: No such file or directory"):format(request.path))
  elseif root.type == "other" then
    errors.raise("invalid_options", ("cannot search %s: it is no file or folder"):format(request.path))
  end
  local named = engine.run(request, {}, {}, true) -- also refuses a malformed pattern before any fetch
  if root.type == "file" then
    return request.pattern and searchFile(sandbox, request, request.path) or named
  end
  local listed, sizes = listFiles(sandbox, request)
  if not request.pattern then
    return listed
  end
  local parts, files, weight = {}, 0, 0
  local batches = inBatches(tables.collect(("\0" .. listed):gmatch "\0m([^\0]*)"), sizes)
  tasks.each(batches, AT_ONCE, function(batch, index)
    if files > (request.mostFiles or math.huge) or weight > request.size then
      return
    end
    local contents, found = readTogether(sandbox, batch), {}
    for _, path in ipairs(batch) do
      local rows = searchFile(sandbox, request, path, contents[path])
      found[#found + 1] = rows:sub(1, 1) ~= "n" and rows or nil
      if rows:find "^[mb]" then
        -- A row is shown with at least a fifth of its bytes.
        files, weight = files + 1, weight + #rows // 5
      end
    end
    parts[index] = table.concat(found)
  end)
  return table.concat(parts) .. (("\0" .. listed):match "\0(s.*)" or "") -- skipped folders come last
end

return remote
