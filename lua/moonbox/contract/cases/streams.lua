local jobs = require "moonbox.sandbox.jobs"
local tasks = require "moonbox.tasks"

local AWKWARD, PRINT_AWKWARD = "a\n\n\r\nb", [[printf 'a\n\n\r\nb']]
local REPEATS = 20
local LONG = 24 << 20
local PRINT_LONG = ([[printf HEAD; head -c %d /dev/zero | tr '\0' x; printf TAIL; exit 3]]):format(LONG)

---Runs a command as `moonbox run` does: its input stays open, and `feed` writes to it.
---@param t moonbox.ContractTrial
---@param command string
---@param feed fun(write: fun(bytes: string, last?: boolean))
---@return string stdout
local function withOpenInput(t, command, feed)
  local request, chunks = jobs.request(t.sandbox, { command = command, workingDirectory = t.folder }), {}
  request.stdin = true
  local status = jobs.attend(t.sandbox, request, {
    onStart = function(job)
      return tasks.spawn(function()
        feed(function(bytes, last)
          jobs.input(t.sandbox, job, bytes, last)
        end)
      end)
    end,
    onData = function(chunk)
      chunks[#chunks + 1] = chunk
    end,
  })
  t:same(0, status.exitCode, "the exit code")
  return table.concat(chunks)
end

---@type moonbox.ContractCase[]
return {
  {
    name = "line ends come through as they are, every time",
    run = function(t)
      for _ = 1, REPEATS do
        t:same(AWKWARD, t:output(PRINT_AWKWARD), "stdout")
      end
      t:same(" \n\n", t:output [[printf ' \n\n']], "stdout")
    end,
  },
  {
    name = "every byte value passes through stdin, stdout and stderr",
    run = function(t)
      local bytes = t.allBytes()
      local result = t:run { command = "tee copy; cat copy >&2", stdin = bytes }
      t:same(bytes, result.stdout, "stdout")
      t:same(bytes, result.stderr, "stderr")
    end,
  },
  {
    name = "a character stays whole across two writes and at the output cap",
    run = function(t)
      t:same("€", t:output [[printf '\342\202'; sleep 0.02; printf '\254']], "stdout")
      local result = t:run { command = "cat", stdin = ("€"):rep(100), maxOutputBytes = 50 }
      t:check(result.truncated and utf8.len(result.stdout), "the cap should cut between characters")
    end,
  },
  {
    name = "long output keeps both ends and counts what is dropped",
    run = function(t)
      local result = t:run { command = PRINT_LONG, maxOutputBytes = 1000 }
      t:same(
        { 3, "HEAD", "TAIL" },
        { result.exitCode, result.stdout:sub(1, 4), result.stdout:sub(-4) },
        "the result"
      )
      t:same({ stdout = LONG + 8 - 1000, stderr = 0 }, result.droppedBytes, "droppedBytes")
    end,
  },
  {
    name = "onOutput sees every byte",
    needs = { "streamingExec" },
    run = function(t)
      for _, wanted in ipairs { { PRINT_AWKWARD, #AWKWARD, REPEATS }, { PRINT_LONG, LONG + 8, 1 } } do
        for _ = 1, wanted[3] do
          local count = 0
          local function onOutput(chunk)
            count = count + #chunk
          end
          t:run { command = wanted[1], onOutput = onOutput, maxOutputBytes = 1000 }
          t:same(wanted[2], count, "the number of bytes")
        end
      end
    end,
  },
  {
    name = "onOutput sees output, and its stream, before the command ends",
    needs = { "streamingExec", "concurrentExec" },
    run = function(t)
      local folder, seen = t.folder, { stdout = "", stderr = "" }
      local running <close> = tasks.spawn(function()
        t:output {
          command = "echo out; echo err >&2; until [ -e release ]; do sleep 0.02; done",
          workingDirectory = folder,
          onOutput = function(chunk, stream)
            seen[stream] = seen[stream] .. chunk
          end,
        }
      end)
      t:eventually("the output arrives", function()
        return running.done or #seen.stdout + #seen.stderr >= 8
      end)
      t:output "touch release"
      running:join()
      t:same({ stdout = "out\n", stderr = "err\n" }, seen, "the output")
    end,
  },
  {
    name = "stdin is empty unless it is given",
    run = function(t)
      t:same("", t:output { command = "cat", timeoutMs = 20000 }, "stdout")
    end,
  },
  {
    name = "10 MB of stdin can be read, or left unread",
    run = function(t)
      local input = ("0123456789"):rep(1000000)
      t:same(input, t:output { command = "cat", stdin = input }, "stdout")
      t:same("", t:output { command = "true", stdin = input }, "stdout")
    end,
  },
  {
    name = "an open, silent stdin holds nothing up",
    run = function(t)
      t:same("hi\n", withOpenInput(t, "echo hi", function() end), "stdout")
    end,
  },
  {
    name = "stdin that comes after the start is read",
    needs = { "concurrentExec" },
    run = function(t)
      local output = withOpenInput(t, "echo 1 >first; read a; echo 2 >second; echo $a; cat", function(write)
        t:awaitNumber(t.folder .. "/first")
        write "one\n"
        t:awaitNumber(t.folder .. "/second")
        write(t.allBytes(), true)
      end)
      t:same("one\n" .. t.allBytes(), output, "stdout")
    end,
  },
}
