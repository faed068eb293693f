---Requests on names and attributes, one round trip each. Every path is absolute, so none can be
---taken for an option.
local errors = require "moonbox.errors"
local paths = require "moonbox.paths"

local files = {}

---A line for `stat -c`. Only %y has the fraction of a second.
files.FORMAT = "%f %s %u %g %Y %y"

local DESCRIPTION = "^(%x+) (%d+) (%d+) (%d+) (%-?%d+) %S+ [%d:]+%.?(%d*) [-+]%d+()"
local types = { [0x8000] = "file", [0x4000] = "directory", [0xA000] = "symlink" }

---@param text string
---@param from integer
---@return moonbox.FileInfo
---@return integer after
function files.parse(text, from)
  local mode, size, uid, gid, seconds, fraction, after = text:match(DESCRIPTION, from)
  if not mode then
    errors.raise("io_failed", ("the sandbox's stat printed %q"):format(text:sub(from, from + 80)))
  end
  local bits = tonumber(mode, 16)
  return {
    type = types[bits & 0xF000] or "other",
    mode = bits & 0xFFF,
    size = tonumber(size),
    uid = tonumber(uid),
    gid = tonumber(gid),
    modifiedAt = tonumber(seconds) * 1000 + tonumber((fraction .. "000"):sub(1, 3)),
  },
    after
end

local STAT = [[
[ "$3" ] || [ ! -L "$1" ] || { stat -c "$2" "$1" && readlink "$1"; exit; }
exec stat $3 -c "$2" "$1"]]

---@param plugin moonbox.emulation.Plugin
---@param fields { path: string, user?: string, follow?: boolean }
---@param action string
---@return moonbox.FileInfo
function files.describe(plugin, fields, action)
  local text = plugin:sh {
    STAT,
    fields.path,
    files.FORMAT,
    fields.follow and "-L" or "",
    action = action,
    user = fields.user,
  }
  local info, after = files.parse(text, 1)
  info.target = info.type == "symlink" and text:sub(after + 1, -2) or nil
  return info
end

---@type moonbox.emulation.Handler
function files.stat(link, fields)
  return files.describe(link.plugin, fields, "cannot look at " .. fields.path)
end

---A slash ends each name, and the token each link's target. An entry may vanish meanwhile.
local LIST = [[
stat -L -c '' "$1/." >/dev/null || exit
[ -r "$1" ] || fail 'Permission denied'
cd "$1" || exit
find . -mindepth 1 -maxdepth 1 -exec sh -c '
  format=$1 token=$2; shift 2
  stat -c "$format%n/" "$@" || [ "$(stat -c found .)" ] || exit
  for name; do
    if [ -L "$name" ]; then printf "%s/" "$name"; readlink "$name"; printf %s "$token"; fi
  done' sh "$2" "$3" {} +]]

---@type moonbox.emulation.Handler
function files.list(link, fields, channel)
  local token, action = link.plugin.token(), "cannot list " .. fields.path
  local text = link.plugin:sh { LIST, fields.path, files.FORMAT, token, action = action, user = fields.user }
  local entries, at = {}, 1
  while at <= #text do
    local name, target = text:match("^%./([^/]+)/()", at)
    if name then
      local stop = text:find(token, target, true) or #text + 1
      if entries[name] then
        entries[name].target = text:sub(target, stop - 2)
      end
      at = stop + #token
    else
      local info, after = files.parse(text, at)
      info.name, at = text:match("^%./([^/]+)/\n()", after)
      entries[info.name or errors.raise("io_failed", action .. ": the answer is damaged")] = info
    end
  end
  for _, info in pairs(entries) do
    channel:send("item", info)
  end
end

---@param link moonbox.emulation.Link
---@param fields table
---@param action string
---@param text string Its first argument is the path.
---@param ... string
local function perform(link, fields, action, text, ...)
  link.plugin:sh { action = action, user = fields.user, text, fields.path, ... }
end

---Defines `makeFolder PATH`. mkdir says that a file in the way "exists", even where it is a parent.
files.MAKE_FOLDER = [[
makeFolder() {
  [ -d "$1" ] || said=$(mkdir -p "$1" 2>&1) ||
    case $said in *'File exists') fail 'Not a directory' ;; *) fail "${said##*: }" ;; esac
}
]]

local MAKE_DIRECTORY = files.MAKE_FOLDER
  .. [[
if [ ! -d "$1" ] && { [ -e "$1" ] || [ -L "$1" ]; }; then fail 'File exists'; fi
makeFolder "$1"]]

---@type moonbox.emulation.Handler
function files.makeDirectory(link, fields)
  perform(link, fields, "cannot make the folder " .. fields.path, MAKE_DIRECTORY)
end

---mv has words of its own for what rename(2) refuses, and refuses a file's own name.
local RENAME = files.MAKE_FOLDER
  .. [[
isFolder() { [ -d "$1" ] && [ ! -L "$1" ]; }
file=$(stat -c %d:%i "$1") || exit
[ "$file" != "$(stat -c %d:%i "$2" 2>/dev/null)" ] || exit 0
case $2 in "$1"/*) if isFolder "$1"; then fail 'Invalid argument'; fi ;; esac
if isFolder "$2"; then
  isFolder "$1" || fail 'Is a directory'
  rmdir "$2" || exit
elif isFolder "$1" && { [ -e "$2" ] || [ -L "$2" ]; }; then
  fail 'Not a directory'
fi
makeFolder "$3" && exec mv -f -T "$1" "$2"]]

---@type moonbox.emulation.Handler
function files.rename(link, fields)
  local action = ("cannot rename %s to %s"):format(fields.path, fields.target)
  perform(link, fields, action, RENAME, fields.target, (paths.split(fields.target)))
end

local REMOVE = [[
stat -c '' "$1" >/dev/null || exit
if [ -L "$1" ] || [ ! -d "$1" ]; then exec rm -f "$1"; fi
[ "$2" ] || exec rmdir "$1"
rm -rf "$1" 2>/dev/null && exit
find "$1" -type d -exec chmod u+rwx {} \; 2>/dev/null
exec rm -rf "$1"]]

---@type moonbox.emulation.Handler
function files.remove(link, fields)
  perform(link, fields, "cannot remove " .. fields.path, REMOVE, fields.recursive and "recursive" or "")
end

local SYMLINK = files.MAKE_FOLDER
  .. [[
if [ -e "$1" ] || [ -L "$1" ]; then fail 'File exists'; fi
makeFolder "$3" && exec ln -s -- "$2" "$1"]]

---@type moonbox.emulation.Handler
function files.symlink(link, fields)
  perform(
    link,
    fields,
    "cannot make the link " .. fields.path,
    SYMLINK,
    fields.target,
    (paths.split(fields.path))
  )
end

---Defines `setAttributes PATH MODE TIME`. BusyBox's touch takes whole seconds only.
files.SET_ATTRIBUTES = [[
setAttributes() {
  [ -z "$2" ] || chmod "$2" "$1" || return
  [ -z "$3" ] || touch -c -d "@$3" "$1" 2>/dev/null || touch -c -d "@${3%.*}" "$1"
}
]]

---@param fields { mode?: integer, modifiedAt?: integer }
---@return string mode
---@return string time
function files.attributeWords(fields)
  return fields.mode and ("%o"):format(fields.mode) or "",
    fields.modifiedAt and ("%.3f"):format(fields.modifiedAt / 1000) or ""
end

---@type moonbox.emulation.Handler
function files.setAttributes(link, fields)
  local text = files.SET_ATTRIBUTES .. [[stat -L -c '' "$1" >/dev/null && setAttributes "$@"]]
  perform(link, fields, "cannot set the attributes of " .. fields.path, text, files.attributeWords(fields))
end

return files
