-- The cases for resource limits, which hold however the limits are enforced. Each load is bounded
-- by itself, so a limit that fails to act cannot harm the machine.
local assert = require "luassert"
local busted = require "busted"
local harness = require "spec.support.harness"
local moonbox = require "moonbox"

local describe, it = busted.describe, busted.it

local function limited(options)
  return moonbox.defineSandbox({ backend = moonbox.backend("native", options) }):createScoped()
end

-- Writes to every page, and then holds the memory for long enough that any watchdog sees it.
local function allocate(megabytes, seconds)
  return ('perl -e \'$m = shift; push @k, "x" x 2**20 for 1..$m; sleep %d; print "held"\' %d'):format(
    seconds,
    megabytes
  )
end

local START_SLEEPERS = [[perl -e '
  for (1..60) { my $pid = fork; last unless defined $pid; exec "sleep", 600 unless $pid; $n++ }
  print $n; exit($n < 60)' ]]

return function(enforcedBy)
  describe("memory", function()
    it("ends a command that takes too much, and says so", function()
      local sandbox <close> = limited { memory = 64 }
      local bystander = sandbox:spawn "sleep 600"
      local result = sandbox:run(allocate(300, 30))
      assert.same({ "", 9, "memory" }, { result.stdout, result.signal, result.limit })

      result = sandbox:run(allocate(20, 0))
      assert.same({ "held", 0 }, { result.stdout, result.exitCode })
      assert.is_nil(result.limit)
      assert.is_nil(sandbox:run("exit 1").limit)
      assert.equal("running", sandbox:processes()[1].state)
      bystander:kill()
    end)

    it("counts all processes together, and blames a job for its child", function()
      local sandbox <close> = limited { memory = 64 }
      local result = sandbox:run(("%s & "):format(allocate(30, 30)):rep(4) .. "wait -n")
      assert.same({ 137, "memory" }, { result.exitCode, result.limit })
    end)

    it("counts pages that forked processes share only once", function()
      local sandbox <close> = limited { memory = 100 }
      local script =
        [[push @k, "x" x 2**20 for 1..40; fork; fork; fork; sleep 1; 1 while wait > 0; print "."]]
      assert.equal("........", sandbox:run({ argv = { "perl", "-e", script } }).stdout)
    end)

    it("counts shared memory", function()
      local sandbox <close> = limited { memory = 64 }
      assert.equal(0, sandbox:run("head -c 40M /dev/zero > /dev/shm/a").exitCode)
      assert.equal("memory", sandbox:run(allocate(40, 30)).limit)
    end)

    it("leaves room to clear a full /dev/shm", function()
      local sandbox <close> = limited { memory = 64 }
      assert.matches("No space left", sandbox:run("head -c 100M /dev/zero > /dev/shm/a").stderr)
      assert.equal(0, sandbox:run("sleep 0.5; rm /dev/shm/a").exitCode)
    end)

    it("lets a program reserve more address space than the limit", function()
      local sandbox <close> = limited { memory = 64 }
      local reserve = "import mmap; mmap.mmap(-1, 64 << 30, mmap.MAP_PRIVATE, 0); print('ok')"
      assert.equal("ok\n", sandbox:run({ argv = { "python3", "-S", "-c", reserve } }).stdout)
    end)
  end)

  describe("pids", function()
    it("stops at the limit, says so, and can still kill the tree", function()
      local sandbox <close> = limited { pids = 20 }
      local process = sandbox:spawn(START_SLEEPERS)
      assert.equal("pids", process:wait().limit)
      assert.equal("19", (process:read()))
      process:kill()
      assert.equal("free\n", sandbox:run("echo $(echo free)").stdout)
    end)

    it("lets the same command through without the option", function()
      local sandbox <close> = limited {}
      assert.equal("60", sandbox:run(START_SLEEPERS).stdout)
    end)

    it("lets a timeout end a fork bomb", function()
      local sandbox <close> = limited { pids = 40 }
      -- 256 processes at the most, even with no limit.
      local bomb = "perl -e 'for (1..8) { select undef, undef, undef, 0.01 until defined fork } sleep 600'"
      assert.is_true(sandbox:run({ command = bomb, timeoutMs = 1500 }).timedOut)
      assert.equal("0\n", sandbox:run("pgrep -c perl").stdout)
    end)
  end)

  describe("the command line", function()
    it("says which limit ended a command, and what enforces it", function()
      local file = harness.definition '{ backend = moonbox.backend("native", { memory = 64, pids = 50 }) }'
      local result = harness.cli { "run", "-f", file, "-s", "told", "-c", allocate(300, 30) }
      assert.equal(137, result.exitCode)
      assert.matches("memory limit", result.stderr)
      local limits = moonbox.json.decode(harness.ok { "inspect", "-f", file, "-s", "told" }).limits
      assert.same({ limit = 64, enforcedBy = enforcedBy.memory }, limits.memory)
      assert.same({ limit = 50, enforcedBy = enforcedBy.pids }, limits.pids)
      assert.matches(enforcedBy.memory, harness.ok { "doctor" })
    end)
  end)
end
