local core = require "moonbox.core.task"
local tasks = require "moonbox.tasks"

---@param result moonbox.RunResult
---@return table
local function status(result)
  return { exitCode = result.exitCode, signal = result.signal, timedOut = result.timedOut }
end

---Writes the ids of a child that ignores SIGTERM and of one that has left its parent and session.
local STUBBORN_TREE = [[
sh -c 'trap "" TERM; echo $$ >deaf; exec sleep 60' &
(setsid sh -c 'echo $$ >orphan; exec sleep 60' &)
until [ -s deaf ] && [ -s orphan ]; do sleep 0.01; done
echo partial; wait]]

---@type moonbox.ContractCase[]
return {
  {
    name = "a command gives its exit code, with stdout and stderr apart",
    run = function(t)
      t:same("hello\n", t:output "echo hello", "stdout")
      for _, code in ipairs { 0, 1, 42, 255 } do
        local result = t:run("echo out; echo err >&2; exit " .. code)
        t:same({ code, "out\n", "err\n" }, { result.exitCode, result.stdout, result.stderr }, "the result")
      end
    end,
  },
  {
    name = "a command starts in the working directory",
    run = function(t)
      t:same(t.sandbox.workingDirectory .. "\n", t.sandbox:run("pwd").stdout, "pwd")
    end,
  },
  {
    name = "workingDirectory can be relative or absolute",
    run = function(t)
      local folder = t.folder .. "/it's a $folder"
      t.sandbox:makeDir(folder)
      for _, path in ipairs { folder, folder:sub(#t.sandbox.workingDirectory + 2) } do
        t:same(folder .. "\n", t:output { command = "pwd", workingDirectory = path }, "pwd")
      end
    end,
  },
  {
    name = "arguments stay text",
    run = function(t)
      local words =
        { "", "a  b", "it's", '"q"', "$HOME", "`id`", "*", "a\nb\n", "\\", "-n", "; exit 9", "é€" }
      local printed = t:output { argv = { "printf", "[%s]", table.unpack(words) } }
      t:same("[" .. table.concat(words, "][") .. "]", printed, "stdout")
    end,
  },
  {
    name = "env extends the environment, for one command",
    run = function(t)
      local value = "a 'b' \"c\" $d\n=e"
      local command = [[printf %s "$CONTRACT_VALUE" "${PATH:+,path}"]]
      t:same(value .. ",path", t:output { command = command, env = { CONTRACT_VALUE = value } }, "stdout")
      t:same(",path", t:output(command), "the next command's stdout")
    end,
  },
  {
    name = "env is the whole environment with inheritEnv = false",
    run = function(t)
      t:same("ONLY=this\n", t:output { argv = { "env" }, env = { ONLY = "this" }, inheritEnv = false }, "env")
    end,
  },
  {
    name = "envs reach every command, and env beats them",
    run = function(t)
      local sandbox = t:create(t:define({}, { envs = { FIRST = "1", SECOND = "2" } }))
      t:same(
        "1 two\n",
        sandbox:run({ command = "echo $FIRST $SECOND", env = { SECOND = "two" } }).stdout,
        "stdout"
      )
    end,
  },
  {
    name = "a signal, exit 137, a missing program and a missing directory differ",
    run = function(t)
      t:same({ signal = 9, timedOut = false }, status(t:run "kill -9 $$"), "the result of kill -9")
      t:same({ exitCode = 137, timedOut = false }, status(t:run "exit 137"), "the result of exit 137")
      t:same({ exitCode = 124, timedOut = false }, status(t:run "exit 124"), "the result of exit 124")
      local failure = t:fails("exec_failed", "a missing program", t.run, t, { argv = { "no-such-program" } })
      t:same("ENOENT", failure.reason, "the reason")
      t:fails(
        "not_found",
        "a missing directory",
        t.run,
        t,
        { command = "true", workingDirectory = t.folder .. "/no" }
      )
    end,
  },
  {
    name = "a file that is not executable cannot start",
    run = function(t)
      t.sandbox:writeFile(t.folder .. "/script", "#!/bin/sh\necho ran\n")
      t:same(
        "EACCES",
        t:fails("exec_failed", "running it", t.run, t, { argv = { "./script" } }).reason,
        "the reason"
      )
      t:output "chmod +x script"
      t:same("ran\n", t:output { argv = { "./script" } }, "stdout")
    end,
  },
  {
    name = "a timeout ends the whole tree, keeps the output and spares other commands",
    run = function(t)
      t:needsProgram "setsid"
      local other = t:output("sleep 60 >/dev/null 2>&1 & echo $!"):match "%d+"
      local result
      local limit = 300
      repeat -- on a slow machine the limit can pass before the tree stands
        t:output "rm -f deaf orphan"
        result, limit = t:run { command = STUBBORN_TREE, timeoutMs = limit }, limit * 4
      until result.stdout ~= "" or limit > 20000
      t:same({ true, "partial\n" }, { result.timedOut, result.stdout }, "timedOut and stdout")
      t:same(nil, result.exitCode, "the exit code")
      for _, name in ipairs { "deaf", "orphan" } do
        t:check(
          not t:isAlive(t:awaitNumber(t.folder .. "/" .. name)),
          ("the %s child outlives the timeout"):format(name)
        )
      end
      t:check(t:isAlive(other), "the timeout has ended another command's process")
      t:output("kill " .. other)
    end,
  },
  {
    name = "a command whose caller is cancelled is killed",
    needs = { "concurrentExec" },
    run = function(t)
      local folder = t.folder
      local pid
      do
        local _ <close> = tasks.spawn(function()
          t:run "sleep 60 & echo $! >pid; wait"
        end)
        pid = t:awaitNumber(folder .. "/pid")
        t:check(t:isAlive(pid), "the command's child should be running")
      end
      t:check(not t:isAlive(pid), "the command's child outlives the cancellation")
    end,
  },
  {
    name = "commands run side by side",
    needs = { "concurrentExec" },
    run = function(t)
      local folder, meetings = t.folder, {}
      for index = 1, 4 do
        meetings[index] = function()
          local wait = "touch %d; until [ -e 1 -a -e 2 -a -e 3 -a -e 4 ]; do sleep 0.02; done; echo %d"
          return t:output { command = wait:format(index, index), workingDirectory = folder, timeoutMs = 20000 }
        end
      end
      t:same({ "1\n", "2\n", "3\n", "4\n" }, tasks.all(meetings), "their stdout")
    end,
  },
  {
    name = "a command returns when it exits, whatever it leaves running",
    run = function(t)
      local result = t:run { command = "sleep 60 & echo $!", timeoutMs = 20000 }
      t:same({ exitCode = 0, timedOut = false }, status(result), "the result")
      local pid = result.stdout:match "%d+"
      t:check(t:isAlive(pid), "what it left should go on")
      t:output("kill " .. pid)
    end,
  },
  {
    name = "what a command leaves running can go on writing output",
    needs = { "journaledExec" },
    run = function(t)
      local pid = t:output("(while :; do echo t; echo t >>f; sleep 0.02; done) & echo $! >pid")
        and t:awaitNumber(t.folder .. "/pid")
      core.sleep(100)
      local size = #(t.sandbox:readFile(t.folder .. "/f") or "")
      t:eventually("its file grows", function()
        return #(t.sandbox:readFile(t.folder .. "/f") or "") > size + 4
      end)
      t:output("kill " .. pid)
    end,
  },
  {
    name = "a command runs as the user that it names",
    needs = { "users" },
    run = function(t)
      t:same("0\n", t:output { command = "id -u", user = "root" }, "id -u")
    end,
  },
  {
    name = "gitCheckout clones a branch into a folder",
    run = function(t)
      t:needsProgram "git"
      t:output [[git init -q origin && cd origin && git checkout -q -b topic && echo text >file && git add file &&
        git -c user.name=test -c user.email=test@example.test -c commit.gpgsign=false commit -q -m first]]
      local target = t.folder .. "/my copy"
      t.sandbox:gitCheckout(t.folder .. "/origin", { branch = "topic", targetDir = target })
      t:same("text\n", t.sandbox:readFile(target .. "/file"), "the file")
      t:fails("exec_failed", "cloning nothing", t.sandbox.gitCheckout, t.sandbox, t.folder .. "/none")
    end,
  },
}
