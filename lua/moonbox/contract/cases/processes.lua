local BACKGROUND, JOURNALED = { "backgroundProcesses" }, { "backgroundProcesses", "journaledExec", "find" }

---@type moonbox.ContractCase[]
return {
  {
    name = "a process streams its output and gives its exit code",
    needs = BACKGROUND,
    run = function(t)
      local process <close> = t.sandbox:spawn [[printf 'out\0\377'; printf err >&2; exit 7]]
      local seen = { stdout = "", stderr = "" }
      for chunk, stream in process.read, process do
        seen[stream] = seen[stream] .. chunk
      end
      t:same({ stdout = "out\0\255", stderr = "err" }, seen, "the output")
      t:same(7, process:wait().exitCode, "the exit code")
      t:fails(
        "exec_failed",
        "a missing program",
        t.sandbox.spawn,
        t.sandbox,
        { argv = { "no-such-program" } }
      )
    end,
  },
  {
    name = "a process answers its input line by line",
    needs = BACKGROUND,
    run = function(t)
      local process <close> =
        t.sandbox:spawn { command = 'while read line; do echo "got $line"; done', stdin = true }
      for _, line in ipairs { "one\n", "two\n" } do
        process:write(line)
        t:same("got " .. line, t:read(process, "\n"), "the answer")
      end
      process:closeStdin()
      t:same(0, process:wait().exitCode, "the exit code")
    end,
  },
  {
    name = "stdout or stderr can be piped into another process",
    needs = BACKGROUND,
    run = function(t)
      for wanted, expected in pairs { stdout = "OUT\n", stderr = "ERR\n" } do
        local source <close> = t.sandbox:spawn "echo out; echo err >&2"
        local sink <close> = t.sandbox:spawn { argv = { "tr", "a-z", "A-Z" }, stdin = true }
        for chunk, stream in source.read, source do
          if stream == wanted then
            sink:write(chunk)
          end
        end
        sink:closeStdin()
        t:same(expected, t:read(sink), "what comes of " .. wanted)
      end
    end,
  },
  {
    name = "a killed process has a signal, no exit code and no children left",
    needs = BACKGROUND,
    run = function(t)
      local process <close> = t.sandbox:spawn "sleep 60 & echo $!; wait"
      local child = t:read(process, "\n"):match "%d+"
      process:kill()
      t:same({ signal = 15, timedOut = false }, process:wait(), "the status")
      t:check(not t:isAlive(child), "its child outlives the kill")
    end,
  },
  {
    name = "a process gets the signal that it is sent",
    needs = BACKGROUND,
    run = function(t)
      local process <close> = t.sandbox:spawn "trap 'exit 5' USR1; echo ready; while :; do sleep 0.05; done"
      t:read(process, "ready")
      process:kill "USR1"
      t:same(5, process:wait().exitCode, "the exit code")
    end,
  },
  {
    name = "output that nobody reads holds up no wait, and is there afterwards",
    needs = BACKGROUND,
    run = function(t)
      local process <close> = t.sandbox:spawn "head -c 4000000 /dev/zero; exit 3"
      t:same(3, process:wait().exitCode, "the exit code")
      t:same(4000000, #t:read(process), "the size of the output")
    end,
  },
  {
    name = "a later caller gets every byte once, and the exit code",
    needs = JOURNALED,
    run = function(t)
      local first = t:define():resume(t.sandbox.id)
      local command = "seq 1 3; until [ -e release ]; do sleep 0.02; done; seq 4 6; exit 7"
      local started = first:spawn { command = command, workingDirectory = t.folder }
      t:read(started, "1\n")
      first:shutdown()
      t:output "touch release"
      local process <close> = t.sandbox:process(started.id)
      t:same("1\n2\n3\n4\n5\n6\n", t:read(process), "the output")
      t:same(7, process:wait().exitCode, "the exit code")
      local listed = {}
      for _, info in ipairs(t.sandbox:processes()) do
        listed[info.id] = { info.state, info.exitCode }
      end
      t:same({ "exited", 7 }, listed[started.id], "its entry in the list")
    end,
  },
  {
    name = "a terminal resizes, takes Ctrl-C and gives its last bytes",
    needs = { "terminals", "backgroundProcesses" },
    run = function(t)
      local command =
        [[trap : INT; stty size; read _; stty size; sh -c 'echo asleep; exec sleep 60'; printf last]]
      local process <close> = t.sandbox:spawn { command = command, pty = { cols = 100, rows = 30 } }
      t:read(process, "30 100")
      process:resize(120, 40)
      process:write "\n"
      t:check(t:read(process, "asleep"):find "40 120", "stty should show the new size")
      process:write "\3"
      t:same("last", t:read(process):sub(-4), "the end of the output")
      t:same(0, process:wait().exitCode, "the exit code")
    end,
  },
}
