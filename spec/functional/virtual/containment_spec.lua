local checks = require "spec.support.checks"
local harness = require "spec.support.harness"
local moonbox = require "moonbox"
local virtual = require "spec.support.virtual"

local output, succeeds = virtual.output, virtual.succeeds

local function isAlive(pid)
  local status = moonbox.fs.readFile("/proc/" .. pid .. "/stat")
  return status ~= nil and not status:find "%) Z "
end

describe("a virtual sandbox", function()
  it("runs behind a filter, with no privileges to gain", function()
    if harness.isSanitized then
      return pending "not under the sanitizers, which the filter would stop"
    end
    local sandbox <close> = virtual.create()
    local process = sandbox:spawn "echo $$; sleep 600"
    local status = moonbox.fs.readFile(("/proc/%d/status"):format(tonumber((process:read()))))
    checks.contains(status, "Seccomp:\t2", "NoNewPrivs:\t1")
  end)

  it("has no call on a path that goes around its filesystem", function()
    local program = harness.program:gsub("bin/moonbox$", "libexec/moonbox/moonbox-virtual")
    local imported = moonbox.process.run({ argv = { "nm", "-uD", program } }).stdout
    checks.contains(imported, " mkdirat@")
    for name in
      ([[access chdir chmod chown creat execl execlp execv execve execvp fchdir fopen freopen fts_open glob
      lchown link lstat mkdir mkdtemp mkfifo mknod mkstemp nftw open open64 opendir popen posix_spawn readlink
      realpath remove rename rmdir scandir stat symlink system tmpfile truncate unlink utimes]]):gmatch "%S+"
    do
      checks.lacks(imported, " " .. name .. "@")
    end
  end)

  it("keeps the host's files from libraries that open their own", function()
    if harness.isSanitized then
      return pending "not under the sanitizers, which the filter would stop"
    end
    local outside = harness.folder { ["secret.json"] = '"hidden"' }
    local command = ([[jq -n 'import "secret" as $s {search: "%s"}; $s']]):format(outside)
    checks.contains(checks.shell(command).stdout, "hidden")
    local sandbox <close> = virtual.create()
    local result = sandbox:run(command)
    checks.lacks(result.stdout .. result.stderr, "hidden")
  end)

  it("cannot start a program of the host's", function()
    local sandbox <close> = virtual.mounted(harness.folder())
    sandbox:writeFile("real", moonbox.fs.readFile "/bin/true", { mode = tonumber("755", 8) })
    assert.equal(126, sandbox:run("./real").exitCode)
    assert.is_true(succeeds(sandbox, "cp /bin/true own; ./own"))
  end)

  it("can signal its own processes and no others", function()
    local outsider = moonbox.process.spawn { argv = { "sh", "-c", "echo $$; exec sleep 600" } }
    local pid = tonumber((outsider:read()))
    local sandbox <close> = virtual.create()
    local other <close> = virtual.create()
    local own = tonumber(output(sandbox, "sleep 600 >/dev/null 2>&1 & echo $!"))
    for _, target in ipairs { pid, -pid, own, "$PPID" } do
      assert.is_false(succeeds(other, "kill -9 -- " .. target), target)
    end
    assert.is_true(isAlive(pid) and isAlive(own))
    assert.is_true(succeeds(sandbox, "kill " .. own))
    outsider:kill()
  end)

  it("has none of the guest's descriptors", function()
    local sandbox <close> = virtual.create()
    assert.equal("0\n1\n2\n", output(sandbox, "ls /dev/fd"))
    local probe = "for ((fd = 3; fd < 1100; fd++)); do { : >&$fd; } 2>/dev/null && echo $fd; done; :"
    assert.equal("", output(sandbox, probe))
    assert.equal("7\n", output(sandbox, "exec 7>f; " .. probe))
    assert.is_nil(sandbox:readFile "/dev/fd/3")
  end)

  it("runs as its one user, whom a call may name", function()
    local sandbox <close> = virtual.create()
    assert.equal("user\n", sandbox:run({ command = "whoami", user = "user" }).stdout)
    local failure = harness.failure(sandbox.run, sandbox, { command = "whoami", user = "root" })
    assert.equal("capability_unsupported", failure.code)
  end)

  it("honours deny-all, and refuses any other policy", function()
    for _, policy in ipairs { "allow-all", { allow = { "example.com" } } } do
      local failure =
        harness.failure(virtual.create, { networkPolicy = policy, allowUnenforcedEgress = true })
      checks.contains(failure.message, "no network", "deny-all")
    end
    local sandbox <close> = virtual.create { networkPolicy = "deny-all" }
    assert.equal(
      "capability_unsupported",
      harness.failure(sandbox.setNetworkPolicy, sandbox, "allow-all").code
    )
    sandbox:setNetworkPolicy { allow = {} }
  end)

  it("works where user namespaces are forbidden", function()
    local outer <close> = moonbox
      .defineSandbox({
        backend = moonbox.backend(
          "native",
          { mounts = { { source = harness.program:gsub("/bin/moonbox$", ""), mountPoint = "/opt/moonbox" } } }
        ),
      })
      :createScoped()
    local run = "/opt/moonbox/bin/moonbox run -c 'echo hi | tr h H' --provider "
    local refused = outer:run(run .. "native")
    assert.equal(125, refused.exitCode)
    checks.contains(refused.stderr, "the provider virtual")
    assert.equal("Hi\n", output(outer, run .. "virtual"))
  end)
end)

describe("a virtual sandbox's limit", function()
  it("on memory ends the largest process and says so", function()
    local sandbox <close> = virtual.create { memory = 200 }
    local result = sandbox:run "x=$(yes | head -c 900000000); echo done"
    assert.same({ "memory", "" }, { result.limit, result.stdout })
    assert.equal("1000000\n", output(sandbox, "x=$(yes x | tr -d '\\n' | head -c 1000000); echo ${#x}"))
  end)

  it("on processes refuses a fork, and counts only the living", function()
    local sandbox <close> = virtual.create { pids = 8 }
    assert.equal("40\n", output(sandbox, "for i in $(seq 40); do (echo); done | wc -l"))
    local result = sandbox:run { command = "for i in $(seq 20); do sleep 600 & done", timeoutMs = 30000 }
    checks.contains(result.stderr, "Resource temporarily unavailable")
  end)

  it("on a file's size stops the writer", function()
    local sandbox <close> = virtual.create { fileSize = 1 }
    checks.contains(sandbox:run("yes > large; true").stderr, "File size limit exceeded")
    assert.equal(1 << 20, sandbox:stat("large").size)
    assert.equal("fileSize", sandbox:run("yes > large").limit)
  end)

  it("on output ends a command whose output is only collected, and says so", function()
    local sandbox <close> = virtual.create { outputSize = 1 }
    local result = sandbox:run "yes"
    assert.same(
      { limit = "outputSize", timedOut = false },
      { limit = result.limit, timedOut = result.timedOut }
    )
    checks.contains(sandbox.tools.bash({ command = "yes >&2" }).stderr, "reached its outputSize limit")
    for _, options in ipairs {
      { command = "head -c 1M /dev/zero" },
      { command = "head -c 3M /dev/zero", onOutput = function() end },
      { command = "head -c 3M /dev/zero", maxOutputBytes = 3 << 20 },
    } do
      result = sandbox:run(options)
      assert.same({ 0 }, { result.exitCode, result.limit })
    end
  end)

  it("on time ends loops, pipelines and background jobs", function()
    local sandbox <close> = virtual.create()
    for _, command in ipairs {
      "while :; do :; done",
      "yes | awk '{}'",
      "trap '' TERM; jq -n 'last(repeat(1))'",
    } do
      local result = sandbox:run { command = "sleep 600 & echo $!; " .. command, timeoutMs = 1000 }
      assert.is_true(result.timedOut, command)
      assert.is_false(isAlive(tonumber(result.stdout)))
    end
  end)
end)

describe("one command of a virtual sandbox", function()
  it("leaves nothing but files to the next", function()
    local sandbox <close> = virtual.create()
    local probe = "echo $PWD $x $(umask) $(ulimit -n) $-; trap; alias; declare -F; ls /dev/fd"
    local clean = output(sandbox, probe)
    for _, command in ipairs {
      "cd /tmp",
      "export x=1",
      "umask 077",
      "ulimit -n 50",
      "set -eu",
      "trap '' INT; trap : USR1",
      "alias a=b; f() { :; }",
      "exec 5>f",
      "exec >&- 2>&-",
      "read -r line <<<$'a\\nb'",
    } do
      output(sandbox, command)
      assert.equal(clean, output(sandbox, probe), command)
    end
    assert.are_not.equal(output(sandbox, "echo $$"), output(sandbox, "echo $$"))
  end)

  it("reads /dev/null where its caller does", function()
    local search = harness.program .. " run --provider virtual -c 'echo in file > f; rg in'"
    assert.equal("f:in file\n", checks.shell(search .. " < /dev/null").stdout)
    assert.equal("in pipe\n", checks.shell("echo in pipe | " .. search).stdout)
  end)

  it("gets its own input, variables and status while others run", function()
    local sandbox <close> = virtual.create()
    local runs = {}
    for index = 1, 40 do
      runs[index] = function()
        for _ = 1, 10 do
          local result = sandbox:run {
            command = "read -r line; echo $line $N; echo $N >&2; exit $N",
            stdin = index .. "\n",
            env = { N = tostring(index) },
          }
          assert.same(
            { index, ("%d %d\n"):format(index, index), index .. "\n" },
            { result.exitCode, result.stdout, result.stderr }
          )
        end
      end
    end
    moonbox.all(runs)
  end)
end)
