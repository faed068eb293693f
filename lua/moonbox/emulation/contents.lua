---Reads and writes files through the plugin's readFile and writeFile, which hold a whole file in
---memory. A large one therefore moves in pieces.
local errors = require "moonbox.errors"
local files = require "moonbox.emulation.files"
local paths = require "moonbox.paths"
local tasks = require "moonbox.tasks"

local contents = {}

local PIECE = 8 << 20

---tail is cut off by head, so only the first line can tell that the file is unreadable.
local SLICE = [[
head -c 1 "$1" >/dev/null || exit
tail -c "+$2" "$1" 2>/dev/null | head -c "$3"]]

---@param action string
---@param cause string
---@param reason? string
local function refuse(action, cause, reason)
  errors.raise(reason == "ENOENT" and "not_found" or "io_failed", action .. ": " .. cause, nil, reason)
end

---Looks first, since a plugin's readFile would wait for ever on a named pipe, or fill the host's
---memory from a device.
---@type moonbox.emulation.Handler
function contents.read(link, fields, channel)
  local plugin, path, action = link.plugin, fields.path, "cannot read " .. fields.path
  local script = [[stat -L -c "$2" "$1" && { [ -r "$1" ] || fail 'Permission denied'; }]]
  local info = files.parse(plugin:sh { script, path, files.FORMAT, action = action, user = fields.user }, 1)
  if info.type == "directory" then
    refuse(action, "Is a directory", "EISDIR")
  elseif info.type ~= "file" then
    refuse(action, "it is not a regular file")
  end
  channel:send("item", info)
  local offset, left = fields.offset or 0, fields.size or math.maxinteger
  if info.size <= PIECE then
    local bytes = plugin:transfer("readFile", path, { user = fields.user })
    if bytes == nil then
      files.describe(plugin, { path = path, user = fields.user, follow = true }, action)
      plugin:blame("readFile", ("returned nil for %s, which exec finds"):format(path))
    elseif type(bytes) ~= "string" then
      plugin:blame("readFile", ("must return a string or nil, not a %s"):format(type(bytes)))
    elseif offset < #bytes and left > 0 then
      channel:send("data", bytes:sub(offset + 1, offset + math.min(left, #bytes)))
    end
    return
  end
  repeat
    local size = math.min(left, PIECE)
    local bytes = plugin:sh {
      SLICE,
      path,
      ("%d"):format(offset + 1),
      ("%d"):format(size),
      action = action,
      user = fields.user,
    }
    if bytes ~= "" then
      channel:send("data", bytes)
    end
    offset, left = offset + #bytes, left - #bytes
  until #bytes < size or left <= 0
end

---Puts the staged file $1 in the place of $2, or of what that links to.
local COMMIT = files.SET_ATTRIBUTES
  .. [[
staged=$1 path=$2 mode=$3 links=0
[ -f "$staged" ] || fail "the provider's writeFile returned, but exec finds no file"
while [ -L "$path" ]; do
  [ $((links += 1)) -le 40 ] || fail 'Too many levels of symbolic links'
  target=$(readlink "$path" && echo .) || exit
  case $target in /*) path=${target%??} ;; *) path=${path%/*}/${target%??} ;; esac
done
[ ! -d "$path" ] || fail 'Is a directory'
[ -f "$path" ] || [ ! -e "$path" ] || fail 'it is not a regular file'
if [ "$5" ]; then
  tee -a "$path" <"$staged" >/dev/null && exec rm -f "$staged"
  exit 1
elif [ -e "$path" ]; then
  old=$(stat -c '%u:%g %a' "$path") || exit
  chown "${old% *}" "$staged" 2>/dev/null
  mode=${mode:-$(printf %o $((0${old#* } & 0777)))}
fi
setAttributes "$staged" "$mode" "$4" || exit
if [ "$links" -gt 0 ]; then
  trap 'rm -f "${path%/*}/${1##*/}.moved"' EXIT
  mv -f "$staged" "${path%/*}/${1##*/}.moved" || exit
  staged=${path%/*}/${1##*/}.moved
fi
mv -f "$staged" "$path"]]

---Makes the folder, and finds the system's own reason if no file can be made in it.
local PREPARE = files.MAKE_FOLDER .. [[
makeFolder "$1" && touch "$2" && exec rm -f "$2"]]

---@param channel moonbox.emulation.Channel
---@return fun(): string, boolean # Gives a piece, and whether it is the last.
local function pieces(channel)
  local held, used = channel:take(), 0
  return function()
    local parts, room = {}, PIECE
    while held and room > 0 do
      local part = held:sub(used + 1, used + room)
      parts[#parts + 1], used, room = part, used + #part, room - #part
      if used == #held then
        held, used = channel:take(), 0
      end
    end
    return table.concat(parts), held == nil
  end
end

---Writes beside the file and then renames, so that nobody sees it half written.
---@type moonbox.emulation.Handler
function contents.write(link, fields, channel)
  local plugin, folder = link.plugin, paths.split(fields.path)
  local staged = paths.resolve(".moonbox-" .. plugin.token(), folder)
  ---@param ... string
  local function sh(...)
    plugin:sh { action = "cannot write " .. fields.path, user = fields.user, ... }
  end
  channel:send("item", {})
  local nextPiece = pieces(channel)
  local piece, last = nextPiece()
  local _ <close> = tasks.defer(function(failure)
    if failure then
      pcall(sh, 'exec rm -f "$1" "$1.more"', staged)
    end
  end)
  ---@param path string
  local function send(path)
    plugin:transfer("writeFile", path, piece, { user = fields.user })
  end
  -- The folder is nearly always there, so making it waits until that proves wrong.
  local sent, failure = pcall(send, staged)
  if errors.is(failure, "cancelled") or errors.is(failure, "timeout") then
    error(failure)
  elseif not sent then
    sh(PREPARE, folder, staged)
    send(staged)
  end
  while not last do
    piece, last = nextPiece()
    send(staged .. ".more")
    sh('cat "$1.more" >>"$1" && exec rm -f "$1.more"', staged)
  end
  local mode, time = files.attributeWords(fields)
  sh(COMMIT, staged, fields.path, mode, time, fields.append and "append" or "")
end

return contents
