---The tools that read, write and edit one file.
local errors = require "moonbox.errors"
local inputs = require "moonbox.tools.inputs"
local stamps = require "moonbox.tools.stamps"
local text = require "moonbox.core.text"

local files = {}

local BOM = "\u{FEFF}"
local LARGEST_FILE = 256 << 20
local DEFAULT_LINES = 2000

---@param path string
local function refuseLarge(path)
  errors.raise(
    "io_failed",
    path .. " is over 256 MiB, the most that the file tools take",
    "use grep, or bash"
  )
end

---@param sandbox moonbox.Sandbox
---@param path string
---@return string?
local function readWhole(sandbox, path)
  return (require("moonbox.sandbox.contents").read(sandbox, path, {}, LARGEST_FILE, refuseLarge))
end

---@param path string
---@param bytes string
---@return moonbox.Error? # Why the bytes are not text.
local function faultOf(path, bytes)
  local start = bytes:sub(1, 2)
  if start == "\xFF\xFE" or start == "\xFE\xFF" then
    return errors.new(
      "io_failed",
      path .. " is UTF-16, not UTF-8",
      "convert it in bash: iconv -f UTF-16 -t UTF-8"
    )
  elseif bytes:find("\0", 1, true) then
    return errors.new(
      "io_failed",
      path .. " has NUL bytes, so it is a binary file, not text",
      "use bash for it"
    )
  end
  local position = text.findInvalid(bytes)
  if position then
    local _, _, line = text.page(bytes:sub(1, position), 1, 0)
    return errors.new(
      "io_failed",
      ("%s is not UTF-8: line %d has the byte 0x%02X"):format(path, line, bytes:byte(position)),
      "it may be Latin-1 or Windows-1252; convert it in bash: iconv -f WINDOWS-1252 -t UTF-8"
    )
  end
end

---@param sandbox moonbox.Sandbox
---@param path string
---@return string bytes
---@return string body Without a byte order mark.
local function readText(sandbox, path)
  local bytes = readWhole(sandbox, path) or error(errors.new("not_found", "there is no file " .. path))
  local fault = faultOf(path, bytes)
  if fault then
    error(fault)
  end
  return bytes, bytes:sub(1, #BOM) == BOM and bytes:sub(#BOM + 1) or bytes
end

---@param sandbox moonbox.Sandbox
---@param input { filePath: string, offset?: integer, limit?: integer }
---@param context moonbox.ToolContext
---@return table
function files.read_file(sandbox, input, context)
  local path, offset = inputs.path(sandbox, input.filePath), input.offset or 1
  local bytes, body = readText(sandbox, path)
  local content, shown, total = text.page(body, offset, input.limit or DEFAULT_LINES)
  if offset > math.max(total, 1) then
    errors.raise(
      "invalid_options",
      ("offset %d is past the end of %s (%d lines)"):format(offset, path, total)
    )
  end
  stamps.set(sandbox, context, path, bytes)
  local nextOffset = offset + shown <= total and offset + shown or nil
  return {
    content = content,
    path = path,
    totalLines = total,
    truncated = nextOffset ~= nil,
    nextOffset = nextOffset,
  }
end

---@param path string
---@param bytes string
---@param seen? string
local function refuseOverwrite(path, bytes, seen)
  local fault = faultOf(path, bytes)
  errors.raise(
    "already_exists",
    path .. (seen and " has changed since it was read" or " exists and has not been read"),
    fault and fault.message .. "; to replace it, remove it with bash first"
      or "call read_file on it, then write it"
  )
end

---@param sandbox moonbox.Sandbox
---@param input { filePath: string, content: string }
---@param context moonbox.ToolContext
---@return table
function files.write_file(sandbox, input, context)
  local path = inputs.path(sandbox, input.filePath)
  return stamps.alone(sandbox, function()
    local before = readWhole(sandbox, path)
    local seen = before and stamps.get(sandbox, context, path)
    if before and seen ~= stamps.of(before) then
      refuseOverwrite(path, before, seen)
    end
    sandbox:writeFile(path, input.content)
    stamps.set(sandbox, context, path, input.content)
    return { existed = before ~= nil, path = path }
  end)
end

---@param sandbox moonbox.Sandbox
---@param input { path: string, edits: moonbox.Edit[] }
---@param context moonbox.ToolContext
---@return table
function files.edit_file(sandbox, input, context)
  local path = inputs.path(sandbox, input.path)
  return stamps.alone(sandbox, function()
    local before, body = readText(sandbox, path)
    local after = before:sub(1, #before - #body)
      .. require("moonbox.tools.edits").apply(body, input.edits, path)
    sandbox:writeFile(path, after)
    -- An edit shows nothing of the rest of the file, so it does not count as reading it.
    local seen = stamps.get(sandbox, context, path)
    if seen and seen == stamps.of(before) then
      stamps.set(sandbox, context, path, after)
    end
    return { path = path, replacements = #input.edits }
  end)
end

return files
