local harness = require "spec.support.harness"
local moonbox = require "moonbox"

local function define(commands, provider, options)
  return moonbox.defineSandbox { backend = moonbox.backend(provider or "native", options), commands = commands }
end

local function run(file, command, options)
  return harness.cli({ "run", "-f", file, "-s", "s", "-c", command }, options)
end

local function rewrite(file, fields)
  moonbox.fs.writeFile(file, 'local moonbox = require "moonbox"\nreturn moonbox.defineSandbox ' .. fields)
end

local function state(file)
  return moonbox.json.decode(harness.ok { "inspect", "-f", file, "-s", "s", "--json" }).state
end

describe("a host command", function()
  local released, running, most = false, 0, 0
  local sandbox, computing
  setup(function()
    sandbox = define({
      size = function(ctx)
        return tostring(#ctx.stdin)
      end,
      big = function(ctx)
        return ("x"):rep(tonumber(ctx.args[1]))
      end,
      give = function(ctx)
        return load("return " .. ctx.args[1])()
      end,
      raise = function()
        error "no luck"
      end,
      touchfile = function(ctx)
        ctx.fs.writeFile(ctx.args[1], "")
      end,
      compute = function(ctx)
        computing = true
        repeat
        until ctx.signal.aborted
        computing = false
      end,
      held = function()
        running = running + 1
        most = math.max(most, running)
        harness.eventually(function()
          return released
        end)
        running = running - 1
        return "."
      end,
    }):create()
  end)

  it("is found by other programs, through links, and after a profile has reset PATH", function()
    local result = sandbox:run [[
      echo 1 | xargs big; env big 2; ln -s "$(command -v big)" mine; ./mine 3
      echo PATH=/usr/bin:/bin >~/.bash_profile; bash -lc 'big 4']]
    assert.same({ ("x"):rep(10), "" }, { result.stdout, result.stderr })
    assert.equal("x", sandbox:run({ command = "big 1", env = { PATH = "/bin" } }).stdout)
  end)

  it("has its result checked, and its error shown without the host's folders", function()
    assert.equal(0, sandbox:run("give nil").exitCode)
    assert.matches("exitCode.*from 0 to 255", sandbox:run("give '{ exitCode = 256 }'").stderr)
    assert.matches('"stdot".*"stdout"', sandbox:run("give '{ stdot = 1 }'").stderr)
    assert.matches("^raise: host_commands_spec.lua:%d+: no luck\n$", sandbox:run("raise").stderr)
  end)

  it("takes input up to the limit, and meets a closed pipe as a program does", function()
    assert.equal("67108864", sandbox:run("head -c 64M /dev/zero | size").stdout)
    assert.equal("size: the input is over the limit of 64 MiB\n", sandbox:run("yes | size").stderr)
    assert.equal("xx141\n", sandbox:run("big 9000000 | head -c 2; echo ${PIPESTATUS[0]}").stdout)
    assert.equal("9000000", sandbox:run("big 9000000 | size").stdout)
  end)

  it("uses files with the rights of the process that runs it", function()
    assert.equal(0, sandbox:run({ command = "touchfile /root/a", user = "root" }).exitCode)
    assert.matches("Read%-only file system", sandbox:run("touchfile /usr/a").stderr)
    if harness.isRoot then
      assert.matches("Permission denied", sandbox:run("USER=root touchfile /root/b").stderr)
    end
  end)

  it("lets others run while it computes and looks at its signal", function()
    local process = sandbox:spawn "compute"
    harness.eventually(function()
      return computing
    end)
    assert.equal("x", sandbox:run("big 1").stdout)
    process:kill()
    harness.eventually(function()
      return not computing
    end)
  end)

  it("waits its turn past 64 at once", function()
    local process = sandbox:spawn "for i in {1..70}; do held & done; wait"
    harness.eventually(function()
      return running == 64
    end)
    released = true
    process:wait()
    assert.equal(64, most)
    assert.equal(("."):rep(70), harness.ok { "logs", "--id", sandbox.id, process.id })
  end)

  it("keeps no place while it waits for a command that has none", function()
    local lateWriters =
      "mkfifo p{1..70}; for i in {1..70}; do size <>p$i & done; sleep 0.2; big 1; kill $(jobs -p)"
    assert.equal("x", sandbox:run({ command = lateWriters, timeoutMs = 60000 }).stdout)
    local lateReaders = "for i in {1..70}; do big 600000 1<>p$i & done; sleep 0.2; big 1; kill $(jobs -p)"
    assert.equal("x", sandbox:run({ command = lateReaders, timeoutMs = 60000 }).stdout)
  end)

  it("goes on working after malformed calls", function()
    sandbox:writeFile(
      "calls.py",
      [[
import os, random, socket, struct
random.seed(1)
def message(kind, payload): return kind + struct.pack("<I", len(payload)) + payload
def call(data):
    with socket.socket(socket.AF_UNIX) as s:
        s.connect(os.environ["PATH"].split(":")[0] + "/.socket")
        s.sendall(data)
        return s.recv(200)
print(call(message(b"c", b"big\0/\0" b"1\0" b"2\0"))[:7])
print(call(message(b"c", b"big\0/\0" b"9\0"))[5:31], call(b"c\xff\xff\xff\xff"), call(message(b"?", b"")))
for _ in range(50): call(message(b"c", bytes(random.choices(b"\0\0/19=-big", k=random.randrange(30)))))
]]
    )
    local expected = "b'o\\x02\\x00\\x00\\x00xx'\nb'big: the call is malformed' b'' b''\nx"
    assert.equal(expected, sandbox:run("python3 calls.py; big 1").stdout)
  end)

  it("says so when the script that serves it has let go", function()
    sandbox:shutdown()
    local result = harness.cli { "run", "--id", sandbox.id, "--", "big", "1" }
    assert.equal(126, result.exitCode)
    assert.matches("the host process that serves this command is gone", result.stderr)
    assert.equal("x", sandbox:run("big 1").stdout)
  end)
end)

describe("the commands of a file", function()
  for _, backend in ipairs { '"native"', 'moonbox.backend("local", { networkPolicy = "allow-all" })' } do
    it("serve with no caller, after a restart and after edits, on " .. backend:match '%a+%f["]', function()
      local function fields(commands)
        return ("{ backend = %s, commands = { %s } }"):format(backend, commands)
      end
      local folder = harness.folder()
      local file = harness.definition(fields(([[
        secret = function() return os.getenv "SERVICE_TOKEN" end,
        leave = function() os.exit(1) end,
        note = function(ctx) moonbox.fs.writeFile(%q .. "/" .. ctx.args[1], "") end,
        allowed = function() return { exitCode = moonbox.fs.stat(%q .. "/go") and 0 or 1 } end,
      ]]):format(folder, folder)))
      local background = "(until allowed; do sleep 0.02; done; note done) >/dev/null 2>&1 &"
      assert.equal(0, run(file, background).exitCode)
      moonbox.fs.writeFile(folder .. "/go", "")
      harness.eventually(function()
        return moonbox.fs.stat(folder .. "/done")
      end)
      for _, token in ipairs { "first", "second" } do
        local result = run(file, "leave; secret; printenv SERVICE_TOKEN", { env = { SERVICE_TOKEN = token } })
        assert.equal(token, result.stdout)
      end
      harness.ok { "stop", "-f", file, "-s", "s" }
      assert.equal(0, run(file, "allowed").exitCode)

      rewrite(file, fields 'fresh = function() return "new" end')
      assert.equal("new127\n", run(file, "fresh; allowed; echo $?").stdout)
      rewrite(file, fields "")
      assert.equal(127, run(file, "fresh").exitCode)
      harness.ok { "rm", "-f", file, "-s", "s" }
    end)
  end

  it("keep their state between callers, and do not keep the sandbox awake", function()
    local file = harness.definition [[{
      commands = { count = function() COUNT = (COUNT or 0) + 1 return tostring(COUNT) end },
    }]]
    assert.same({ "1", "2" }, { run(file, "count").stdout, run(file, "count").stdout })
    local idle = harness.definition [[{
      backend = moonbox.backend("native", { idleTimeoutMs = 50 }), commands = { a = function() end },
    }]]
    assert.equal(0, run(idle, "a").exitCode)
    harness.eventually(function()
      return state(idle) == "stopped"
    end)
  end)

  it("come back after their process is killed, through a handle that was open all along", function()
    local file = harness.definition [[{
      commands = { pid = function() return moonbox.fs.readFile("/proc/self/stat"):match "%d+" end },
    }]]
    local sandbox <close> = moonbox.load(file):createScoped()
    local first = sandbox:run("pid").stdout
    assert.equal(0, moonbox.process.run({ argv = { "kill", "-KILL", first } }).exitCode)
    harness.eventually(function()
      local result = sandbox:run "pid"
      return result.exitCode == 0 and result.stdout ~= first
    end, "a new steward")
  end)

  it("finish a call that was under way when the file was edited", function()
    local gate = harness.folder() .. "/gate"
    local file = harness.definition(([[{ commands = { slow = function()
      moonbox.fs.writeFile(%q, "")
      repeat moonbox.sleep(5) until not moonbox.fs.stat(%q)
      return "old"
    end } }]]):format(gate, gate))
    local id = harness.ok({ "run", "-f", file, "-s", "s", "-d", "--", "slow" }):match "%d+"
    harness.eventually(function()
      return moonbox.fs.stat(gate)
    end)
    rewrite(file, '{ commands = { slow = function() return "new" end } }')
    assert.equal("new", run(file, "slow").stdout)
    moonbox.fs.removePath(gate)
    assert.equal("old", harness.ok { "logs", "-f", file, "-s", "s", "--follow", id })
  end)

  it("outlast a pause and a restore, and come with a fork", function()
    local sandbox =
      moonbox.load(harness.definition '{ commands = { a = function() return "a" end } }'):session "s"
    sandbox:pause()
    assert.equal("a", sandbox:run("a").stdout)
    sandbox:restore(sandbox:snapshot())
    assert.same({ "a", "a" }, { sandbox:run("a").stdout, sandbox:fork():run("a").stdout })
  end)

  it("are there in onSession and in a throwaway, and not in bootstrap", function()
    local file = harness.definition [[{
      commands = { greet = function() return "hello\n" end },
      bootstrap = function(ctx) ctx.use():run "greet; echo $? >seen" end,
      onSession = function(ctx) ctx.use():run "greet >>seen" end,
    }]]
    assert.equal("127\nhello\n", run(file, "cat seen").stdout)
    assert.equal("127\nhello\nhello\n", harness.ok { "run", "-f", file, "-c", "cat seen; greet" })
  end)
end)

describe("commands are refused", function()
  it("under a name that no program can have", function()
    assert.truthy(define { ["my-tool.v2"] = print })
    for _, name in ipairs { "a/b", "", ".x", "-x", "a b" } do
      assert.matches("cannot be the name of a command", harness.failure(define, { [name] = print }).message)
    end
  end)
end)
