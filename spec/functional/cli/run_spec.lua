local checks = require "spec.support.checks"
local harness = require "spec.support.harness"
local moonbox = require "moonbox"

local allBytes = ""
for byte = 0, 255 do
  allBytes = allBytes .. string.char(byte)
end

for provider, file in pairs(checks.hostProviders()) do
  describe("run on " .. provider, function()
    local session = checks.session(file)
    local run = "$MOONBOX run " .. session:words()

    it("keeps stdout and stderr apart, and exits as the command did", function()
      local result = session:cli("run", "-c", "echo out; echo err >&2; exit 42")
      assert.same({ "out\n", "err\n", 42 }, { result.stdout, result.stderr, result.exitCode })
    end)

    it("gives the same six bytes every time", function()
      local times = harness.isSanitized and 100 or 1000
      local result = checks.shell(("for i in {1..%d}; do %s -- printf 'a\n\n\r\nb'; done"):format(times, run))
      assert.equal(("a\n\n\r\nb"):rep(times), result.stdout)
      local sandbox <close> = moonbox.load(file):createScoped()
      for _ = 1, times do
        assert.equal("a\n\n\r\nb", sandbox:run({ argv = { "printf", "a\n\n\r\nb" } }).stdout)
      end
    end)

    it("passes all byte values through stdin, stdout and stderr", function()
      local result = harness.cli(session:arguments("run", "--", "tee", "/dev/stderr"), { stdin = allBytes })
      assert.same({ allBytes, allBytes }, { result.stdout, result.stderr })
    end)

    it("keeps the order of lines where stdout and stderr are one", function()
      local text = " -c 'for i in {1..200}; do echo out; echo err >&2; done' 2>&1"
      assert.equal(("out\nerr\n"):rep(200), checks.shell(run .. text).stdout)
    end)

    it("says when its input cannot be read, unless there is none", function()
      checks.contains(checks.shell(run .. " -- cat < /").stderr, "cannot read stdin: Is a directory")
      assert.equal("", checks.shell(run .. " -- cat 0>/dev/null").stderr)
    end)

    it("leaves arguments as they are", function()
      local printed = session:ok("run", "--", "printf", "[%s]", "", "a b", "$(id)", "*", "\n", "\xff")
      assert.equal("[][a b][$(id)][*][\n][\xff]", printed)
    end)

    it("returns at once while stdin is open and silent", function()
      local caller <close> = session:start("run", "--", "echo", "hi")
      assert.equal("hi\n", checks.readAll(caller))
      assert.equal(0, caller:wait().exitCode)
    end)

    it("takes no stdin, a closed one, a file, and 10 MB whether read or not", function()
      local large = allBytes:rep(40000)
      assert.equal("", session:ok("run", "--", "cat"))
      assert.equal(0, checks.shell(run .. " -- cat <&-").exitCode)
      assert.equal(moonbox.fs.readFile(file), checks.shell(run .. " -- cat < " .. file).stdout)
      assert.is_true(large == harness.ok(session:arguments("run", "--", "cat"), { stdin = large }))
      assert.equal("", harness.ok(session:arguments("run", "--", "true"), { stdin = large }))
    end)

    it("passes input on while the command runs", function()
      local caller <close> = session:start("run", "-c", 'while read -r line; do echo "<$line>"; done')
      for _, word in ipairs { "one", "two" } do
        caller:write(word .. "\n")
        checks.readUntil(caller, "<" .. word .. ">")
      end
      caller.stdin:close()
      assert.equal(0, caller:wait().exitCode)
    end)

    it("tells five kinds of ending apart", function()
      checks.refused(session:cli("run", "-c", "kill -9 $$"), 137, "signal 9")
      local plain = session:cli("run", "-c", "exit 137")
      assert.same({ 137, "" }, { plain.exitCode, plain.stderr })
      checks.refused(session:cli("run", "--timeout", "20ms", "--", "sleep", "60"), 124, "timed out")
      checks.refused(session:cli("run", "--", "no-such-program"), 127, "cannot run no-such-program")
      checks.refused(session:cli("run", "-w", "absent", "--", "true"), 126, "working directory", "absent")
      checks.refused(session:cli("run", "--", "/etc/passwd"), 126, "Permission denied")
    end)

    it("returns when the command exits, and lets what it left go on", function()
      checks.contains(
        session:sh ": >grows; (while :; do echo t; echo t >>grows; sleep .02; done) & echo ok",
        "ok\n"
      )
      local function size()
        return #session:sh "cat grows"
      end
      local before = size()
      harness.eventually(function()
        return size() > before
      end)
      session:ok "stop"
    end)

    it("kills the whole tree at a timeout, and nothing else", function()
      local doomed, spared = checks.uniqueSleep(), checks.uniqueSleep()
      local other = session:detach(spared)
      local tree = ("(trap '' TERM; %s) & (setsid env -i %s &); echo partial; wait"):format(doomed, doomed)
      local result = session:cli("run", "--timeout", "1s", "-c", tree)
      assert.same({ 124, "partial\n" }, { result.exitCode, result.stdout })
      assert.same({}, checks.processesWith(doomed))
      assert.equal(1, #checks.processesWith(spared))
      session:ok("kill", other)
    end)

    for _, name in ipairs { "HUP", "INT", "QUIT", "TERM", "USR1", "USR2" } do
      it("passes SIG" .. name .. " on", function()
        local text = ("trap 'echo caught; exit 5' %s; echo ready; while :; do read -rt .02; done"):format(
          name
        )
        local caller <close> = session:start("run", "-c", text)
        checks.readUntil(caller, "ready")
        caller:kill(name)
        checks.readUntil(caller, "caught")
        assert.equal(5, caller:wait().exitCode)
      end)
    end

    it("ends by a signal although nobody reads its output", function()
      local caller <close> = session:start("run", "--", "yes")
      checks.readUntil(caller, "y")
      caller:kill "TERM"
      assert.equal(143, caller:wait().exitCode)
    end)

    it("lets the command meet a closed pipe", function()
      local result = checks.shell(run .. ' -- yes | head -1; echo "${PIPESTATUS[0]}"')
      assert.same({ "y\n141\n", "" }, { result.stdout, result.stderr })
      local survivor = [[ -c 'trap "" PIPE; while echo y 2>/dev/null; do :; done; echo on >&2; exit 4']]
      result = checks.shell(run .. survivor .. ' | head -1; echo "${PIPESTATUS[0]}"')
      assert.same({ "y\n4\n", "on\n" }, { result.stdout, result.stderr })
    end)

    it("appends to a file that stdout shares with others", function()
      local result = checks.shell("{ echo a; " .. run .. " -- echo b; echo c; } > shared; cat shared")
      assert.equal("a\nb\nc\n", result.stdout)
    end)
  end)
end

describe("run", function()
  local session = checks.session(harness.definition "{}")

  it("says how to mount a program that only the host has", function()
    local folder = harness.folder()
    moonbox.fs.writeFile(folder .. "/bin/hosttool", "#!/bin/sh\n", { mode = 493 })
    local options = { env = { PATH = folder .. "/bin:/usr/bin" } }
    checks.refused(harness.cli({ "run", "--", "hosttool" }, options), 127, "--mount " .. folder)
    checks.refused(harness.cli({ "run", "-c", "true && hosttool" }, options), 127, "--mount " .. folder)
    checks.lacks(harness.cli({ "run", "--", "nowhere-tool" }, options).stderr, "--mount")
  end)

  it("streams 1 GiB with no newline in flat memory", function()
    local caller <close> =
      session:start("run", "-c", "printf HEAD; head -c 1G /dev/zero; printf TAIL; read -r; exit 3")
    local first = caller:read()
    local total, last = #first, first
    while total < (1 << 30) + 8 do
      local chunk = caller:read()
      total, last = total + #chunk, last:sub(-4) .. chunk:sub(-4)
    end
    local peakKiB = tonumber(moonbox.fs.readFile("/proc/" .. caller.pid .. "/status"):match "VmHWM:%s*(%d+)")
    caller.stdin:close()
    assert.same({ "HEAD", "TAIL", "" }, { first:sub(1, 4), last:sub(-4), checks.readAll(caller) })
    assert.equal(3, caller:wait().exitCode)
    -- AddressSanitizer keeps up to 256 MiB of freed memory.
    assert.is_true(peakKiB < (harness.isSanitized and 512 or 32) << 10, peakKiB .. " KiB")
  end)
end)

describe("a program that is not found", function()
  it("is explained where its interpreter is what is missing, or it is shell text", function()
    local session = checks.session(harness.definition "{}")
    session:sh [[mkdir d; cd d; printf '#!/bin/sh\r\n' > crlf; echo '#!/opt/ruby -w' > gem; chmod +x *]]
    checks.refused(session:cli("run", "-w", "d", "--", "./crlf"), 127, "CRLF")
    checks.refused(session:cli("run", "--", "d/gem"), 127, "names /opt/ruby,")
    checks.refused(session:cli("run", "--", "echo hi"), 127, "with -c")
  end)
end)
