---The script around a user's command, and the reports that it hides in its output.
---
---A plugin gives only a number, and a shell gives 137 both for `exit 137` and after SIGKILL. But a
---shell also remarks on a child that a signal has ended, and the script listens for that.
local errors = require "moonbox.errors"
local kill = require "moonbox.emulation.kill"
local shell = require "moonbox.shell"

local launch = {}

local DEFAULT_PATH = "/bin:/usr/bin"
local LONGEST_REPORT = 80

local PRELUDE = [[
_report() { printf '\036%%s %%s\n' "$_token" "$*"; }
_useTools() { export PATH="$PATH:/usr/bin:/bin" LC_ALL=C; }
_token=%s
]]

local FIND_SHELL = [[
for _shell in /bin/bash /usr/bin/bash /usr/local/bin/bash /bin/sh; do [ -x "$_shell" ] && break; done
set -- "$_shell" -c -- %s "${_shell##*/}"
]]

local FIND_PROGRAM = [[
set -- %s
_problem=ENOENT _rest=%s:
while [ "$_problem" ] && [ "$_rest" ]; do
  _file=${_rest%%%%:*} _rest=${_rest#*:}
  case $1 in */*) _file=$1 _rest= ;; *) _file=${_file:-.}/$1 ;; esac
  if [ -f "$_file" ] && [ -x "$_file" ]; then _problem=; elif [ "$1" ] && [ -e "$_file" ]; then _problem=EACCES; fi
done
[ -z "$_problem" ] || { _report "$_problem" >&2; exit 127; }
]]

---A helper holds the named pipe open between the calls that feed it, until a line comes on `end`.
local OPEN_INPUT = [[
_input=%s
(_useTools; mkdir -m 700 "$_input" && mkfifo "$_input/in" "$_input/end") || exit
exec 5<>"$_input/end"
{ read -r _line <&5; } >"$_input/in" 2>/dev/null &
exec <"$_input/in"
: >"$_input/ready"
]]

local CLOSE_INPUT = [[rm -rf "$_input"; echo >&5]]

---Reading this input fails, so that no command takes it for an empty one.
local SHUT_INPUT = "exec 0>/dev/null\n"

---The limit is kept inside the sandbox, where it holds whatever becomes of the caller.
local TIMER =
  [[{ _useTools; sleep %.3f & echo "timer=$!"; wait $! && echo expired; } </dev/null 2>/dev/null 3>&- 4>&- &]]

---The left side starts the command and the right side follows it. As sh, bash makes no remarks. A
---report ends each stream, since what the command leaves running may hold them open. It comes
---twice because BusyBox's sed reads a line ahead.
local RUN = [[
_run() {
  [ -z "$BASH_VERSION" ] || set +o posix
  exec 3>&1 4>&2
  {
    %s
    (export %s="$_token"; exec "$@" >&3 2>&4 3>&- 4>&- 5>&-); echo "=$?"
  } 2>&1 | {
    _useTools
    _how=exit _status= _timer=%s
    while [ -z "$_status" ] || [ "$_timer" = waiting ]; do
      read -r _line || { _how=signal _status=137; break; }
      case $_line in
        =*) _status=${_line#=} ;;
        timer=*) _timer=${_line#*=} ;;
        expired) _timer=; _report timedOut >&2; (%s) >/dev/null 2>&1 ;;
        *) _how=signal ;;
      esac
    done
    [ -z "$_timer" ] || kill "$_timer" 2>/dev/null
    %s
    _report "$_how $_status" >&2
    for _turn in 1 2; do _report flushed >&2; _report flushed; done
    exit "$_status"
  }
}
]]

---No shell stays, since the terminal's keys would signal that too. The plugin tells how it ends.
local RUN_IN_TERMINAL = 'exec "$@"'

local RUN_STREAMED = '_run "$@"'

---A plugin that does not stream may wait for its pipes to close, so no command is given those. env
---keeps BusyBox from running cat inside the shell, with all that the shell holds open.
local RUN_RELAYED = [[
_relay() {
  _useTools
  sed "/$_token f[l]ushed/q"
  exec 6<&0 >/dev/null 2>&1 7>&- 8>&-
  /usr/bin/env cat <&6 &
}
exec 8>&1
{ { { (_run "$@") 6>&- 7>&- 8>&-; echo "$?" >&7; } 2>&1 >&6 | _relay >&2; } 6>&1 | _relay >&8; } 7>&1 |
  { read -r _status; exit "${_status:-137}"; }]]

---@param token string
---@return string
function launch.inputFolder(token)
  return "/tmp/.moonbox-" .. token
end

---A shell would drop a variable whose name it cannot use, and adds some of its own.
---@param request table
---@return table<string, string> forPlugin
---@return string[] forEnv Arguments of env(1).
local function splitEnvironment(request)
  local plain, explicit = {}, {}
  for _, variable in ipairs(request.env or {}) do
    local name, value = variable:match "^([^=]*)=(.*)$"
    if request.exactEnv or not name:find "^[%a_][%w_]*$" then
      explicit[#explicit + 1] = variable
    else
      plain[name] = value
    end
  end
  return plain, explicit
end

---@param request table
---@param explicit string[]
---@return string
local function findProgram(request, explicit)
  if request.command then
    return FIND_SHELL:format(shell.quote(request.command))
  end
  local search = request.exactEnv and DEFAULT_PATH or "${PATH-" .. DEFAULT_PATH .. "}"
  for _, variable in ipairs(explicit) do
    search = variable:find "^PATH=" and shell.quote(variable:sub(6)) or search
  end
  return FIND_PROGRAM:format(shell.join(request.argv), search)
end

---@param request table The fields of a SPAWN request.
---@param token string
---@param input "given"|"fed"|"shut" A fed input comes through a named pipe.
---@param streams boolean The plugin passes output on as it comes.
---@return string command
---@return table<string, string> env
function launch.script(request, token, input, streams)
  local env, explicit = splitEnvironment(request)
  local limit = request.timeoutMs
  local parts = { PRELUDE:format(token), findProgram(request, explicit) }
  if request.exactEnv or explicit[1] then
    local flag = request.exactEnv and "-i" or ""
    parts[#parts + 1] = ('set -- /usr/bin/env %s -- %s "$@"\n'):format(flag, shell.join(explicit))
  end
  parts[#parts + 1] = input == "fed" and OPEN_INPUT:format(launch.inputFolder(token))
    or input == "shut" and SHUT_INPUT
    or nil
  parts[#parts + 1] = not request.transient and '_report started "$$" >&2\n' or nil
  if request.cols then
    env[kill.MARK] = token
    return table.concat(parts) .. RUN_IN_TERMINAL, env
  end
  parts[#parts + 1] = RUN:format(
    limit and TIMER:format(limit / 1000) or "",
    kill.MARK,
    limit and "waiting" or "",
    limit and kill.onTimeout(token) or ":",
    input == "fed" and CLOSE_INPUT or ""
  )
  parts[#parts + 1] = streams and RUN_STREAMED or RUN_RELAYED
  env[kill.MARK] = token .. "-shell"
  return table.concat(parts), env
end

---@param request table
function launch.check(request)
  for _, words in ipairs { { request.command }, request.argv or {}, request.env or {} } do
    for _, word in ipairs(words) do
      if word:find("\0", 1, true) then
        errors.raise("invalid_options", "a command, an argument or a variable cannot hold a NUL byte")
      end
    end
  end
end

---Takes the reports out of a stream, however it is cut into chunks.
---@param token string
---@param onReport fun(kind: string, number: integer?)
---@return fun(chunk: string?): string # Gives the command's own bytes. Call it with nil at the end.
function launch.filter(token, onReport)
  local opening, held = "\30" .. token .. " ", ""
  return function(chunk)
    local text = held .. (chunk or "")
    held = ""
    if not (chunk and text:find("\30", 1, true)) then
      return text
    end
    if text:find(token, 1, true) then
      text = text:gsub(opening .. "(%a+) ?(%d*)\r?\n", function(kind, number)
        onReport(kind, math.tointeger(tonumber(number) or 0))
        return ""
      end)
    end
    local ending = text:sub(-LONGEST_REPORT):match "\30[^\30\n]*$"
    if ending and ending:sub(1, #opening) == opening:sub(1, #ending) then
      held = ending
    end
    return text:sub(1, #text - #held)
  end
end

return launch
