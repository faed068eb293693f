---An instance for a service that can be trusted only with text. Files travel in base64, by commands.
local Spool = require "moonbox.hosted.spool"
local base64 = require "moonbox.extension.base64"
local errors = require "moonbox.errors"
local shell = require "moonbox.shell"
local system = require "moonbox.core.system"

local textual = {}

---@class moonbox.textual.Service
---@field run fun(command: string, repeatable: boolean): string Gives the stdout of a line for a POSIX shell.
---@field upload fun(path: string, text: string) Writes a file of up to 8 MiB into `uploadFolder`.
---@field uploadFolder string
---@field answerBytes integer The most text that `run` returns whole.

local LARGEST_INLINE = 48 << 10 -- an argument may have 128 KiB
local UPLOAD_BYTES = 6 << 20

local READ = [[
[ -e "$1" ] || { echo "<missing>"; exit; }
head -c 1 "$1" 2>&1 >/dev/null || exit
printf '<'; tail -c "+$2" "$1" 2>/dev/null | head -c "$3" | base64; echo '>']]

local WRITE_INLINE = [[{ printf %s "$2" | base64 -d >"$1"; } 2>&1 && echo '<written>']]

---The uploads are gone where an earlier attempt has done the work.
local WRITE_UPLOADED = [[
path=$1 size=$2; shift 2
{
  [ ! -e "$1" ] || { cat "$@" | base64 -d >"$path"; rm -f "$@"; }
  [ "$(stat -c %s "$path")" = "$size" ] && echo '<written>'
} 2>&1]]

---@param service moonbox.textual.Service
---@param action string
---@param words string[] A script and its arguments.
---@return string # What it has printed between < and >.
local function ask(service, action, words)
  local said = service.run(shell.join { "/bin/sh", "-c", words[1], "sh", table.unpack(words, 2) }, true)
  return said:match "^<([^>]*)>%s*$"
    or error(errors.new("io_failed", ("%s: %s"):format(action, said:match("[^\n]*"):sub(1, 200))))
end

---@param service moonbox.textual.Service
---@param path string
---@return string?
local function readFile(service, path)
  local action, size, pieces = "cannot read " .. path, service.answerBytes // 3 * 2, {}
  repeat
    local text = ask(service, action, { READ, path, tostring(#pieces * size + 1), tostring(size) })
    if text == "missing" then
      return nil
    end
    pieces[#pieces + 1] = base64.decode(text)
      or error(errors.new("unavailable", action .. ": it came damaged"))
  until #pieces[#pieces] < size
  return table.concat(pieces)
end

---@param service moonbox.textual.Service
---@param path string
---@param bytes string
local function writeFile(service, path, bytes)
  local words = { WRITE_UPLOADED, path, tostring(#bytes) }
  if #bytes <= LARGEST_INLINE then
    words = { WRITE_INLINE, path, base64.encode(bytes) }
  else
    for start = 1, #bytes, UPLOAD_BYTES do
      words[#words + 1] = ("%s/.moonbox-%s"):format(service.uploadFolder, system.randomHex(24))
      service.upload(words[#words], base64.encode(bytes:sub(start, start + UPLOAD_BYTES - 1)))
    end
  end
  ask(service, "cannot write " .. path, words)
end

---A line of plain text that runs `command`, which may hold any bytes.
---@param command string
---@return string
local function asText(command)
  return utf8.len(command) and command
    or ("printf %%s %s | base64 -d | /bin/sh"):format(base64.encode(command))
end

---@param given moonbox.textual.Service
---@return moonbox.Instance
function textual.instance(given)
  local service = require("moonbox.tables").copy(given, {
    run = function(command, repeatable)
      return given.run(asText(command), repeatable)
    end,
  })
  return Spool.instance({
    answerBytes = service.answerBytes,
    run = function(command, options)
      for name, value in pairs(options.env or {}) do
        command = ("%s=%s %s"):format(name, shell.quote(value), command)
      end
      return given.run(command, options.repeatable)
    end,
    writeFile = function(path, bytes)
      writeFile(service, path, bytes)
    end,
  }, function(path)
    return readFile(service, path)
  end)
end

return textual
