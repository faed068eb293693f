---The script around a user's command, and the reports that it hides in its output.
---
---A plugin gives only a number, and a shell gives 137 both for `exit 137` and after SIGKILL. But a
---shell also remarks on a child that a signal has ended, and the script listens for that.
local errors = require "moonbox.errors"
local shell = require "moonbox.shell"

local launch = {}

---Marks a command's processes with its token. The script's own shells have more after the token.
launch.MARK = "MOONBOX_JOB"

local DEFAULT_PATH = "/bin:/usr/bin"
local LONGEST_REPORT = 80

local REPORT = [[
_report() { printf '\036%%s %%s\036' %s "$*" >&2; }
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
[ -z "$_problem" ] || { _report "$_problem"; exit 127; }
]]

---A helper holds the named pipe open between the calls that feed it, until a line comes on `end`.
local OPEN_INPUT = [[
_input=%s
(PATH=$PATH:/bin:/usr/bin; mkdir -m 700 "$_input" && mkfifo "$_input/in" "$_input/end") || exit
exec 5<>"$_input/end"
{ read -r _line <&5; } >"$_input/in" 2>/dev/null &
exec <"$_input/in"
: >"$_input/ready"
]]

local CLOSE_INPUT = [[(PATH=$PATH:/bin:/usr/bin; rm -rf "$_input"); echo >&5]]

---As sh, bash keeps its remarks to itself.
local RUN = [[
[ -z "$BASH_VERSION" ] || set +o posix
exec 3>&1 4>&2
{ (%s=%s; exec "$@" >&3 2>&4 3>&- 4>&- 5>&-); echo "=$?"; } 2>&1 | {
  _how=exit
  while read -r _line; do
    case $_line in =*) break ;; esac
    _how=signal
  done
  %s
  _status=${_line#=}
  %s
  exit "$_status"
}]]

local REPORT_FAILURE = [[[ "$_status" = 0 ] || _report "$_how $_status"]]

---Where output streams, a report ends each stream. The command is then known to be over even if
---something that it left behind holds the plugin's pipes open.
local REPORT_ALWAYS = [[_report "$_how $_status"; _report flushed 2>&1]]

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
---@param fed boolean The input comes through a named pipe.
---@param streams boolean The plugin passes output on as it comes.
---@return string command
---@return table<string, string> env
function launch.script(request, token, fed, streams)
  local env, explicit = splitEnvironment(request)
  local parts = { REPORT:format(token), findProgram(request, explicit) }
  if request.exactEnv or explicit[1] then
    parts[#parts + 1] = ('set -- /usr/bin/env %s-- %s "$@"\n'):format(
      request.exactEnv and "-i " or "",
      shell.join(explicit)
    )
  end
  parts[#parts + 1] = fed and OPEN_INPUT:format(launch.inputFolder(token)) or nil
  parts[#parts + 1] = not request.transient and '_report started "$$"\n' or nil
  parts[#parts + 1] = RUN:format(
    "export " .. launch.MARK,
    token,
    fed and CLOSE_INPUT or "",
    streams and REPORT_ALWAYS or REPORT_FAILURE
  )
  env[launch.MARK] = token .. "-shell"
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
      text = text:gsub(opening .. "(%a+) ?(%d*)\30", function(kind, number)
        onReport(kind, math.tointeger(tonumber(number) or 0))
        return ""
      end)
    end
    local ending = text:sub(-LONGEST_REPORT):match "\30[^\30]*$"
    if ending and ending:sub(1, #opening) == opening:sub(1, #ending) then
      held = ending
    end
    return text:sub(1, #text - #held)
  end
end

return launch
