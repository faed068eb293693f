local checks = require "spec.support.checks"
local harness = require "spec.support.harness"
local moonbox = require "moonbox"

local function after(ms, value)
  return function()
    moonbox.sleep(ms)
    return value
  end
end

local function onClose(cleanup)
  return setmetatable({}, { __close = cleanup })
end

local sandbox = moonbox.load(harness.definition "{}"):session "runtime"

describe("moonbox.all", function()
  it("returns results in the order of its functions", function()
    assert.same(
      { "slow", false, "quick" },
      moonbox.all { after(20, "slow"), after(0, false), after(1, "quick") }
    )
    assert.same({}, moonbox.all {})
  end)

  it("really runs them side by side", function()
    sandbox:run "mkfifo meeting"
    local results = moonbox.all {
      function()
        return sandbox:run("cat meeting").stdout
      end,
      function()
        return sandbox:run("echo met > meeting").exitCode
      end,
    }
    assert.same({ "met\n", 0 }, results)
  end)

  it("keeps 200 commands on one connection apart", function()
    local calls, expected = {}, {}
    for index = 1, 200 do
      expected[index] = tostring(index):rep(index * 20)
      calls[index] = function()
        return sandbox:run({ argv = { "cat" }, stdin = expected[index] }).stdout
      end
    end
    assert.same(expected, moonbox.all(calls))
  end)

  it("raises the first failure once the rest are cancelled, cleaned up and their commands killed", function()
    local sleep, first, cleaned = checks.uniqueSleep(), {}, false
    local failure = harness.failure(moonbox.all, {
      function()
        local _ <close> = onClose(function(_, cause)
          moonbox.sleep(5)
          cleaned = cause.code
        end)
        sandbox:run(sleep)
      end,
      function()
        checks.awaitRunning(sleep)
        error(first)
      end,
    })
    assert.equal(first, failure)
    assert.equal("cancelled", cleaned)
    assert.same({}, checks.processesWith(sleep))
  end)

  it("refuses what is no list of functions", function()
    for _, wrong in ipairs { print, { "text" }, { named = print } } do
      assert.equal("invalid_options", harness.failure(moonbox.all, wrong).code)
    end
  end)
end)

describe("moonbox.sleep", function()
  it("is never short", function()
    for _, ms in ipairs { 0, 0.5, 1, 7 } do
      local began = moonbox.now()
      moonbox.sleep(ms)
      assert.is_true(moonbox.now() - began >= ms)
    end
  end)

  it("refuses NaN, which would never end", function()
    checks.contains(harness.failure(moonbox.sleep, 0 / 0), "not a number")
  end)

  it("is refused by name where Lua cannot wait", function()
    local failure = harness.failure(string.gsub, "a", ".", after(1))
    checks.contains(failure.message, "cannot wait inside")
  end)
end)

describe("the user's own coroutines", function()
  it("can wait, at any depth, and yield their own values", function()
    local function numbers()
      for index = 1, 3 do
        coroutine.yield(sandbox:run("printf " .. index).stdout)
      end
    end
    local outer = coroutine.create(function()
      for value in coroutine.wrap(numbers) do
        coroutine.yield(value .. after(1, "!")())
      end
    end)
    for _, expected in ipairs { "1!", "2!", "3!" } do
      assert.same({ true, expected }, { coroutine.resume(outer) })
    end
  end)

  it("pass a cancellation on, and can wait while they clean up", function()
    local cleaned = false
    local failure = harness.failure(moonbox.all, {
      coroutine.wrap(function()
        local _ <close> = onClose(function()
          cleaned = after(1, true)()
        end)
        moonbox.sleep(6e5)
      end),
      function()
        error("first", 0)
      end,
    })
    assert.same({ "first", true }, { failure, cleaned })
  end)
end)

describe("collections during waits", function()
  it("disturb no command, file or process, and close those that are forgotten", function()
    local function descriptors()
      collectgarbage()
      moonbox.sleep(0)
      return #moonbox.fs.listDir "/proc/self/fd"
    end
    local before, working, large = descriptors(), true, ("0123456789"):rep(100000)
    moonbox.all {
      function()
        while working do
          collectgarbage()
          moonbox.sleep(1)
        end
      end,
      function()
        for _ = 1, 5 do
          sandbox:writeFile("f", large)
          assert.equal("0", sandbox:openFile("f"):read(1))
          assert.is_true(checks.readAll(sandbox:spawn "cat f") == large)
          assert.is_true(moonbox.process.run({ argv = { "cat" }, stdin = large }).stdout == large)
          assert.equal(0, moonbox.process.spawn({ argv = { "true" } }):wait().exitCode)
        end
        working = false
      end,
    }
    assert.is_true(descriptors() <= before)
  end)
end)

describe("moonbox script", function()
  it("passes arguments, finds modules beside the script, and reports a failure's place", function()
    local folder = harness.folder {
      ["main.lua"] = "print(require 'part', arg[1], ...)\nerror 'no'",
      ["part.lua"] = "return 1",
    }
    local result = harness.cli { "script", folder .. "/main.lua", "--help", "b" }
    assert.equal("1\t--help\t--help\tb\n", result.stdout)
    checks.refused(result, 1, "main.lua:2: no")
  end)

  it("ends quietly when its reader goes", function()
    local folder = harness.folder { ["main.lua"] = "while true do print 'y' end" }
    local result =
      checks.shell('$MOONBOX script main.lua | head -1; echo "${PIPESTATUS[0]}"', { cwd = folder })
    assert.same({ "y\n141\n", "" }, { result.stdout, result.stderr })
  end)
end)

describe("moonbox.process", function()
  it("gives output, status, environment and folder", function()
    local result = moonbox.process.run {
      command = 'cat; echo "$A$HOME" >&2; pwd; exit 3',
      stdin = "in\0",
      cwd = "/usr",
      env = { A = "a" },
      inheritEnv = false,
    }
    assert.same(
      { "in\0/usr\n", "a\n", 3, false },
      { result.stdout, result.stderr, result.exitCode, result.timedOut }
    )
  end)

  it("kills the group at a timeout", function()
    local sleep = checks.uniqueSleep()
    local result = moonbox.process.run { command = sleep .. " & wait", timeoutMs = 50 }
    assert.same({ true, nil }, { result.timedOut, result.exitCode })
    checks.awaitGone(sleep)
  end)

  it("returns although a process that was left holds the pipes", function()
    local pid = moonbox.process.run({ command = "sleep 600 & echo $!" }).stdout
    assert.equal(0, checks.shell("kill " .. pid).exitCode)
  end)

  it("raises for a program that cannot start, and for a NUL", function()
    assert.equal("exec_failed", harness.failure(moonbox.process.run, { argv = { "no-such-program" } }).code)
    assert.equal("invalid_options", harness.failure(moonbox.process.run, { argv = { "echo", "a\0b" } }).code)
    assert.equal("invalid_options", harness.failure(moonbox.process.run, { argv = {} }).code)
  end)
end)

describe("moonbox.fs", function()
  local fs = moonbox.fs

  it("writes with parents, keeps a mode, lists, renames and removes", function()
    local folder = harness.folder()
    fs.writeFile(folder .. "/a/f", "1", { mode = 448 })
    fs.writeFile(folder .. "/a/f", "\0\255")
    fs.rename(folder .. "/a/f", folder .. "/a/g")
    local entries = fs.listDir(folder .. "/a")
    assert.same(
      { 1, "g", "file", 2, 448 },
      { #entries, entries[1].name, entries[1].type, entries[1].size, entries[1].mode }
    )
    assert.equal("\0\255", fs.readFile(folder .. "/a/g"))
    checks.contains(harness.failure(fs.removePath, folder .. "/a").message, "not empty")
    fs.removePath(folder .. "/a", { recursive = true })
    assert.same({}, fs.listDir(folder))
  end)

  it("gives nil for what is absent, and raises for the rest", function()
    local absent = harness.folder() .. "/absent"
    assert.same({}, { fs.readFile(absent), fs.stat(absent), fs.realPath(absent) })
    assert.equal("not_found", harness.failure(fs.removePath, absent).code)
    fs.removePath(absent, { force = true })
    checks.contains(harness.failure(fs.readFile, "/usr").message, "/usr", "Is a directory")
    assert.equal("invalid_options", harness.failure(fs.readFile, "/etc/hosts\0x").code)
  end)
end)

describe("a running moonbox", function()
  it("finds its program after an upgrade has replaced it", function()
    local folder = harness.folder {
      ["s.lua"] = [[
        local system = require "moonbox.core.system"
        assert(os.remove(system.executable()))
        io.write(system.executable())]],
    }
    local copy = folder .. "/moonbox"
    assert.equal(0, moonbox.process.run({ argv = { "cp", harness.program, copy } }).exitCode)
    assert.equal(copy, moonbox.process.run({ argv = { copy, "script", folder .. "/s.lua" } }).stdout)
  end)
end)

describe("math, whose library loads on first use", function()
  it("gives each function's own result", function()
    local half, seven = tonumber "0.5", tonumber "7.5" -- constants would be folded
    local results = {
      ["1.0472"] = math.acos(half),
      ["0.5236"] = math.asin(half),
      ["0.0666"] = math.atan(half, seven),
      ["0.8776"] = math.cos(half),
      ["1.6487"] = math.exp(half),
      ["-0.6931"] = math.log(half),
      ["-1.0000"] = math.log(half, 2),
      ["-0.3010"] = math.log(half, 10),
      ["0.4794"] = math.sin(half),
      ["0.7071"] = math.sqrt(half),
      ["0.5463"] = math.tan(half),
      ["1.5000"] = seven % 2,
      ["2.7386"] = seven ^ half,
      ["0.7500"] = ({ [seven] = tonumber "0x1.8p-1" })[7.5],
    }
    for expected, result in pairs(results) do
      assert.equal(expected, ("%.4f"):format(result))
    end
  end)
end)
