---The shell scripts of moonbox.hosted.spool. They need sh, /proc, and coreutils or BusyBox.
local shell = require "moonbox.shell"

local scripts = {}

local TURN_MS = 50
local MOST_UNREAD = 32 << 20
local LONGEST_WAIT_MS = 20000 -- gateways give up on a request after 30 s or more

---An answer is "TOKEN STATE SIZE SIZE:BASE64:BASE64:TOKEN", with the sizes of both files while they last.
local PRELUDE = [[
_token=$1 _spool=$2 _piece=$3 _turns=<turns> _size1=0 _size2=0
_answer() { printf '%s %s %s %s:' "$_token" "$1" "$_size1" "$_size2"; }
]]

---The command runs in the foreground, since sh would have it ignore SIGINT otherwise. To answer
---before it ends, a watcher therefore kills this shell. Its output goes through pipes, since opening
---/dev/stdout would empty a file. Only the command itself heeds a `kill 0`.
---
---dd stores up to 8 MiB at a time, and counts fewer reads at the end. In between, a command that is far
---ahead of its reader is held back. Once the folder is removed, what still comes is dropped. Only
---some builds of BusyBox's dd say how many bytes they have copied.
local START = [[
command -v base64 >/dev/null || { echo 'the image has no base64'; exit; }
mkdir -m 700 "$_spool" 2>&1 && : >"$_spool/1" && : >"$_spool/2" || exit
{
  _seen=
  while sleep <turn> && [ -z "$_seen" ] && [ $((_turns -= 1)) -gt 0 ]; do
    if [ -s "$_spool/1" ] || [ -s "$_spool/2" ]; then _seen=yes; fi
  done
  kill -KILL $$
} </dev/null >/dev/null 2>&1 &
_watcher=$!
_store() {
  _taken=0 _size=0
  while _said=$(export LC_ALL=C; exec dd bs=65536 count=128 2>&1 >>"$1"); do
    _count=${_said%% records in*} _said=${_said##*records out}
    [ $((${_count##*[!0-9+]})) -eq 128 ] || {
      case $_said in
        *byte*) _said=${_said%% byte*}; _size=$((_size + ${_said##*[!0-9]})) ;;
        *) _size=$(stat -c %s "$1") ;;
      esac
      [ "$_size" -gt "$_piece" ] || : >"$1.short"
      return
    }
    while _size=$(stat -c %s "$1") && [ $((_size - _taken)) -gt <unread> ]; do
      read -r _mark <"$1.taken" && [ "$_mark" -gt "$_taken" ] && _taken=$_mark || sleep <turn>
    done
  done
  [ -e "$1" ] || exec cat >/dev/null
}
_end() { printf '\036%s%03d' "$_token" "$1"; }
(
  trap '' TERM
  read -r _pid _rest </proc/self/stat && echo "$_pid" >"$_spool/pid"
  {
    {
      (trap - TERM; set -- "$MOONBOX_COMMAND"; unset MOONBOX_COMMAND; eval "$1")
      _status=$?
      _end "$_status"; _end "$_status" >&2
    } 2>&1 >&3 3>&- | _store "$_spool/2"
  } 3>&1 | _store "$_spool/1"
) </dev/null >/dev/null 2>&1
kill "$_watcher"
[ -e "$_spool/1.short" ] && [ -e "$_spool/2.short" ] || exit 0
_answer removed; base64 "$_spool/1"; printf :; base64 "$_spool/2"; printf :%s "$_token"
exec rm -rf "$_spool"]]

---The state is taken before the sizes, so those of a command that has ended are final.
local COLLECT = [[
[ -e "$_spool/2" ] || { _answer missing; printf ::%s "$_token"; exit; }
_measure() { set -- $(stat -c %s "$_spool/1" "$_spool/2"); _size1=$1 _size2=$2; }
_slice() { [ "$3" -le "$2" ] || tail -c "+$(($2 + 1))" "$_spool/$1" | head -c "$_piece" | base64; }
_free() { [ "$2" -lt 1048576 ] || { echo "$2" >"$1.taken"; fallocate -p -l "$2" "$1" 2>/dev/null; }; }
_free "$_spool/1" "$4"; _free "$_spool/2" "$5"
while
  _state=running
  if read -r _pid <"$_spool/pid"; then
    read -r _pid _name _how _rest <"/proc/$_pid/stat" && [ "$_how" != Z ] || _state=ended
  elif [ -e "$_spool/pid" ] && [ "$_turns" -le 1 ]; then
    _state=ended
  fi 2>/dev/null
  _measure
  [ "$_state $_size1 $_size2" = "running $4 $5" ] && [ $((_turns -= 1)) -gt 0 ]
do sleep <turn>; done
_answer "$_state"; _slice 1 "$4" "$_size1"; printf :; _slice 2 "$5" "$_size2"; printf :%s "$_token"]]

---@param token string
---@return string
function scripts.folder(token)
  return "/tmp/.moonbox-spool-" .. token
end

---A shell of its own, since the service's may be of any kind and may serve other commands too.
---@param text string
---@return string
local function inShell(text)
  local pace = { turn = TURN_MS / 1000, turns = LONGEST_WAIT_MS // TURN_MS, unread = MOST_UNREAD }
  return "/bin/sh -c " .. shell.quote(((PRELUDE .. text):gsub("<(%l+)>", pace))) .. " sh "
end

local startCommand, collectCommand = inShell(START), inShell(COLLECT)

---Runs the script that the variable MOONBOX_COMMAND holds. It answers only where that ends
---soon and writes little.
---@param token string
---@param piece integer The most bytes of one stream in an answer.
---@return string
function scripts.start(token, piece)
  return ("%s%s %s %d"):format(startCommand, token, scripts.folder(token), piece)
end

---Waits for output past the offsets, and frees what is before them where it can. Can be repeated.
---@param token string
---@param piece integer
---@param offsets integer[]
---@return string
function scripts.collect(token, piece, offsets)
  return ("%s%s %s %d %d %d"):format(
    collectCommand,
    token,
    scripts.folder(token),
    piece,
    offsets[1],
    offsets[2]
  )
end

return scripts
