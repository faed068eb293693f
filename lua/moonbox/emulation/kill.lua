---Signals a command's processes from inside the sandbox: those with its mark in their environment,
---and all that descend from them or from the script that started the command.
local kill = {}

---Marks a command's processes with its token. The script's own shells have more after the token.
kill.MARK = "MOONBOX_JOB"
local GRACE_MS = require("moonbox.sandbox.jobs").KILL_GRACE_MS

---One that lost its parent and has no mark is still known from the pass before. The search's own
---helpers are in `family` too, but are gone by the time it is read. The mark is put together
---here, since a plugin may carry this script in a variable.
local FIND = "mark="
  .. kill.MARK
  .. [[=$1 tree=' '
pidsWith() {
  for file in $(grep -l -s -a "$1" /proc/[0-9]*/environ); do
    file=${file%/*}; printf '%s ' "${file##*/}"
  done
}
findTree() {
  family=$(cat /proc/[0-9]*/stat 2>/dev/null | sed -n 's/^\([0-9]*\) .*) [^Z] \([0-9]*\) .*/\1:\2/p')
  shells=" $(pidsWith "$mark-shell")" known="$tree$(pidsWith "$mark")" tree=' '
  while
    before=$tree
    for pair in $family; do
      case $tree$shells in *" ${pair%:*} "*) continue ;; esac
      case $known$tree$shells in
        *" ${pair%:*} "* | *" ${pair#*:} "*) [ ! -e "/proc/${pair%:*}" ] || tree="$tree${pair%:*} " ;;
      esac
    done
    [ "$tree" != "$before" ]
  do :; done
  [ "$tree" != ' ' ]
}
]]

local SIGNAL = FIND .. [[
findTree || exit 0
kill "-$2" $tree 2>/dev/null
echo found]]

local TERMINATE = FIND
  .. [[
findTree || exit 0
turns=$2
[ "$turns" = 0 ] || kill -TERM $tree 2>/dev/null
while [ $((turns -= 1)) -ge 0 ] && findTree; do sleep 0.05; done
while findTree; do
  [ $((turns -= 1)) -ge -200 ] || fail 'some outlast SIGKILL'
  kill -KILL $tree 2>/dev/null
  sleep 0.01
done
echo found]]

local TURN_MS = 60

---@param job moonbox.emulation.Job
---@param script string
---@param argument integer
---@return boolean found
local function run(job, script, argument)
  return job.plugin:sh {
    script,
    job.token,
    ("%d"):format(argument),
    action = "cannot signal the command's processes",
    user = job.request.user,
  } ~= ""
end

---@param job moonbox.emulation.Job
---@param signal integer
---@return boolean found
function kill.signal(job, signal)
  return run(job, SIGNAL, signal)
end

---SIGTERM, then SIGKILL. Returns when all are gone.
---@param job moonbox.emulation.Job
---@param graceMs integer
---@return boolean found
function kill.terminate(job, graceMs)
  return run(job, TERMINATE, math.ceil(graceMs / TURN_MS))
end

---A very short limit can pass before the command has taken its mark.
local ON_TIMEOUT = [[
fail() { exit; }
terminate() {
%s
}
set -- %s %d
for _turn in 1 2 3 4 5 6 7 8 9 10; do
  [ -z "$(terminate "$@")" ] || break
  sleep 0.05
done]]

---The same as text, for the command's own script.
---@param token string
---@return string
function kill.onTimeout(token)
  return ON_TIMEOUT:format(TERMINATE, token, math.ceil(GRACE_MS / TURN_MS))
end

return kill
