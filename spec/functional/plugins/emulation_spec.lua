local conformance = require "spec.support.conformance"
local harness = require "spec.support.harness"
local moonbox = require "moonbox"

local function open(options)
  options = conformance.isolated(options)
  options.env.MOONBOX_ALLOW_UNENFORCED_EGRESS = "1"
  return options
end

local function run(provider, arguments, options)
  return harness.cli({ "run", "--provider", provider, table.unpack(arguments) }, open(options))
end

local function start(provider, arguments, options)
  return harness.start({ "run", "--provider", provider, table.unpack(arguments) }, options or open())
end

describe("moonbox run on a plugin", function()
  for _, provider in ipairs { "bare", "spawning", "blocking", "piped" } do
    it("exits with the five statuses on " .. provider, function()
      local exited = run(provider, { "-c", "exit 137" })
      assert.same({ 137, "" }, { exited.exitCode, exited.stderr })
      assert.matches("ended by signal 9", run(provider, { "-c", "kill -9 $$" }).stderr)
      assert.equal(124, run(provider, { "--timeout", "50ms", "--", "sleep", "60" }).exitCode)
      assert.equal(127, run(provider, { "--", "no-such-program" }).exitCode)
      assert.equal(126, run(provider, { "-w", "/no/such/folder", "--", "true" }).exitCode)
    end)

    it("passes stdin on, and does not wait for a silent one, on " .. provider, function()
      assert.equal("a\0b", run(provider, { "--", "cat" }, { stdin = "a\0b" }).stdout)
      local silent <close> = start(provider, { "--", "echo", "hi" })
      assert.equal("hi\n", silent:read())
      assert.equal(0, silent:wait().exitCode)
    end)
  end

  it("passes on stdin that comes late, or fails where exec blocks", function()
    local marker = harness.folder() .. "/started"
    local late <close> = start("bare", { "-c", "touch " .. marker .. "; cat" })
    harness.eventually(function()
      return moonbox.fs.stat(marker)
    end)
    late:write "late"
    late.stdin:close()
    assert.equal("late", late:read())
    assert.equal(0, late:wait().exitCode)
    local blocked <close> = start("blocking", { "--", "cat" })
    assert.equal(1, blocked:wait().exitCode)
  end)

  it("passes signals on", function()
    local trapping <close> = start("spawning", { "-c", "trap 'exit 5' TERM; echo ready; sleep 60 & wait" })
    assert.equal("ready\n", trapping:read())
    trapping:kill "TERM"
    assert.equal(5, trapping:wait().exitCode)
    local plain <close> = start("spawning", { "-c", "echo ready; exec sleep 60" })
    assert.equal("ready\n", plain:read())
    plain:kill "INT"
    assert.equal(130, plain:wait().exitCode)
  end)

  it("ends a command whose reader has gone", function()
    local endless <close> = start("spawning", { "--", "yes" })
    endless.stdin:close()
    assert.matches("^y\n", endless:read())
    endless.stdout:close()
    assert.equal(141, endless:wait().exitCode)
  end)

  it("refuses -d and -t by name", function()
    local options = open()
    assert.matches(
      "journaledExec",
      harness.cli({ "run", "--provider", "spawning", "-s", "s", "-d", "true" }, options).stderr
    )
    assert.matches("terminals", run("bare", { "-t", "true" }).stderr)
  end)

  for _, inline in ipairs { false, true } do
    it(
      ("has the throwaway of %s plugin destroyed after SIGKILL"):format(
        inline and "an inline" or "an installed"
      ),
      function()
        local options, arguments = open(), { "-c", "echo $$ $PWD; exec sleep 60" }
        if inline then
          local source = ("{ backend = dofile(%q) and 'spawning' }"):format(
            conformance.plugins .. "/bare.lua"
          )
          options.env.MOONBOX_PLUGIN_PATH, arguments =
            nil, { "-f", harness.definition(source), table.unpack(arguments) }
        end
        local caller <close> = start("spawning", arguments, options)
        local pid, folder = caller:read():match "^(%d+) (.*)/files\n"
        assert.truthy(moonbox.fs.stat(folder))
        caller:kill "KILL"
        caller:wait()
        harness.eventually(function()
          return not moonbox.fs.stat(folder)
        end, "the sandbox to go")
        assert.is_nil(moonbox.fs.stat("/proc/" .. pid .. "/exe"))
      end
    )
  end
end)

describe("emulation", function()
  local factory = dofile(conformance.plugins .. "/bare.lua")

  local function create(name)
    return moonbox
      .defineSandbox({ backend = moonbox.backend(name, { networkPolicy = "allow-all" }) })
      :createScoped()
  end

  it("takes one round trip for a command or a name, and two for a file's contents", function()
    local calls = 0
    moonbox.registerProvider("counted", function(ctx)
      local provider = factory(false)(ctx)
      local get = provider.get
      function provider.get(id)
        local instance = get(id)
        for _, name in ipairs { "exec", "readFile", "writeFile" } do
          local plain = instance[name]
          instance[name] = function(...)
            calls = calls + 1
            return plain(...)
          end
        end
        return instance
      end
      return provider
    end)
    local sandbox <close> = create "counted"
    for _, step in ipairs {
      { 1, "run", { command = "cat; exit 3", stdin = "x" } },
      { 1, "run", { command = "sleep 60", timeoutMs = 20 } },
      { 2, "writeFile", "a", "text" },
      { 2, "readFile", "a" },
      { 1, "readFile", "none" },
      { 1, "stat", "a" },
      { 1, "listDir" },
      { 1, "rename", "a", "b/c" },
      { 1, "removePath", "b", { recursive = true } },
    } do
      calls = 0
      sandbox[step[2]](sandbox, table.unpack(step, 3))
      assert.equal(step[1], calls, step[2])
    end
  end)

  it("ends a command at once however short its limit, and whatever its environment", function()
    local sandbox <close> = create "blocking"
    for _, inherit in ipairs { true, false } do
      local result = sandbox:run { argv = { "sleep", "30" }, timeoutMs = 1, inheritEnv = inherit }
      assert.same({ true, 15 }, { result.timedOut, result.signal })
    end
  end)

  it("answers random file calls as a guest does", function()
    local emulated <close> = create "bare"
    local guest <close> = create "local"
    local names = { "a", "b", "a/a", "a/b", "b/a", "link", "link/a", "dangling", "loop", "-\n '" }
    local calls = { "writeFile", "readFile", "makeDir", "rename", "removePath", "stat", "listDir" }
    local function answer(sandbox, call, ...)
      local ok, result = pcall(sandbox[call], sandbox, ...)
      if not ok then
        return call == "rename" and "failed" or result.code -- mv orders its checks in another way
      elseif call == "listDir" then
        return #result
      end
      return call == "stat" and result and { result.type, result.mode } or result
    end
    math.randomseed(7)
    for turn = 0, 299 do
      if turn % 30 == 0 then
        local reset = "rm -rf ./*; ln -s a link; ln -s b/a dangling; ln -s loop loop"
        emulated:run(reset)
        guest:run(reset)
      end
      local call, path = calls[math.random(#calls)], names[math.random(#names)]
      local second = (call == "rename" or call == "writeFile") and names[math.random(#names)]
        or call == "removePath" and { recursive = math.random(2) == 1 }
        or nil
      path = call == "rename" and path:gsub("^dangling$", "b"):gsub("^link$", "a") or path -- mv spares a link's target
      local step = ("turn %d: %s %q %s"):format(turn, call, path, second)
      assert.same(answer(guest, call, path, second), answer(emulated, call, path, second), step)
    end
  end)

  it("finds its reports wherever the output is cut, and passes all else", function()
    math.randomseed(11)
    local text = "a\30\30tok\30token exit 3\nb\30token x\30token flushed\n\30to"
    for _ = 1, 200 do
      local reports, kept, at = {}, "", 1
      local filter = require("moonbox.emulation.launch").filter("token", function(kind, number)
        reports[kind] = number
      end)
      while at <= #text do
        local size = math.random(12)
        kept, at = kept .. filter(text:sub(at, at + size - 1)), at + size
      end
      assert.equal("a\30\30tokb\30token x\30to", kept .. filter(nil))
      assert.same({ exit = 3, flushed = 0 }, reports)
    end
  end)
end)

describe("a plugin that streams", function()
  it("loses nothing of a stream that lags behind the other", function()
    moonbox.registerProvider("lagging", function()
      local function exec(command, options)
        local result = moonbox.process.run { argv = { "sh", "-c", command }, env = options.env }
        options.onOutput(result.stderr, "stderr")
        moonbox.sleep(300)
        return { stdout = result.stdout, exitCode = result.exitCode }
      end
      return {
        capabilities = { streamingExec = true },
        get = function()
          return { exec = exec, readFile = error, writeFile = error }
        end,
        destroy = function() end,
      }
    end)
    local backend = moonbox.backend("lagging", { networkPolicy = "allow-all" })
    local sandbox <close> = moonbox.defineSandbox({ backend = backend }):createScoped()
    assert.equal("late\n", sandbox:run("echo late").stdout)
  end)
end)
