local core = require "moonbox.core.task"
local errors = require "moonbox.errors"
local tasks = require "moonbox.tasks"

---A process that nobody waits for, and that counts into a file for 20 s. It uses the full path, so a
---survivor would write into the next sandbox that has the id.
local COUNTER = [[for n in $(seq 1000); do echo $n >>"$PWD/count"; sleep 0.02; done >/dev/null 2>&1 &]]

---@param t moonbox.ContractTrial
---@param definition moonbox.Definition
---@param id string
---@return boolean
local function isListed(t, definition, id)
  local ids = t.provider.list and t.provider.list() or {}
  for _, listing in ipairs(definition:list()) do
    ids[#ids + 1] = listing.id
  end
  return (" " .. table.concat(ids, " ") .. " "):find(" " .. id .. " ", 1, true) ~= nil
end

---A sandbox with the same id must start empty.
---@param t moonbox.ContractTrial
---@param id string
local function checkGone(t, id)
  local definition = t:define()
  t:check(not isListed(t, definition, id), "the sandbox is still listed")
  t:same(nil, definition:create({ id = id }):readFile "trace", "a file of the sandbox that had the id before")
end

---@param t moonbox.ContractTrial
---@param sandbox moonbox.Sandbox
local function checkCounterEnded(t, sandbox)
  local count = sandbox:readFile "count"
  core.sleep(150)
  t:check(count == sandbox:readFile "count", "a process from before is still running")
end

---Waits to be cancelled, in a command if the provider lets anything else run meanwhile.
---@param t moonbox.ContractTrial
---@param sandbox moonbox.Sandbox
local function dawdle(t, sandbox)
  if require("moonbox.contract.needs").has(t, "concurrentExec") then
    sandbox:run "sleep 60"
  end
  core.sleep(60000)
end

---@type moonbox.ContractCase[]
return {
  {
    name = "capabilities are booleans, and a sandbox has its id and its provider's capabilities",
    run = function(t)
      local definition = t:define()
      local id = t:newId(definition)
      local sandbox = definition:create { id = id }
      t:same(id, sandbox.id, "the id")
      for name, value in pairs(t.provider.capabilities) do
        t:same("boolean", type(value), "the type of " .. name)
        t:same(value, sandbox.capabilities[name], name)
      end
      t:check(isListed(t, definition, id), "the sandbox is not listed")
    end,
  },
  {
    name = "new sandboxes have different ids and their own files",
    run = function(t)
      local first <close> = t:define():createScoped()
      local second <close> = t:define():createScoped()
      t:check(first.id ~= second.id, "two sandboxes have one id")
      first:writeFile("trace", "x")
      t:same(nil, second:readFile "trace", "the first one's file in the second")
    end,
  },
  {
    name = "a scoped sandbox is destroyed with its scope, which frees its id",
    run = function(t)
      local id = t:newId(t:define())
      do
        local sandbox <close> = t:define():createScoped { id = id }
        sandbox:writeFile("trace", "x")
      end
      checkGone(t, id)
    end,
  },
  {
    name = "an unknown option is refused, and the provider's own do not reach another",
    run = function(t)
      t:fails("invalid_options", "an unknown option", t.define, t, {}, { noSuchOption = true })
      local switched = t:define():_with { provider = "local" }
      for key in pairs(t.provider.options or {}) do
        local known = require("moonbox.options").rules[key] or switched.provider.options[key]
        t:check(known or switched.options[key] == nil, key .. " reaches another provider")
      end
    end,
  },
  {
    name = "a taken id is refused, and its sandbox is unharmed",
    run = function(t)
      local definition = t:define()
      t.sandbox:writeFile(t.folder .. "/file", "kept")
      t:fails("already_exists", "creating it again", definition.create, definition, { id = t.sandbox.id })
      t:same("kept", t.sandbox:readFile(t.folder .. "/file"), "its file")
    end,
  },
  {
    name = "resume gives the same sandbox, by id or from captured state",
    needs = { "find" },
    run = function(t)
      local json = require "moonbox.core.json"
      t.sandbox:writeFile(t.folder .. "/file", "kept")
      for _, reference in ipairs { t.sandbox.id, json.decode(json.encode(t.sandbox:captureState())) } do
        local again <close> = t:define():resume(reference)
        t:same(
          { t.sandbox.id, t.sandbox.workingDirectory },
          { again.id, again.workingDirectory },
          "the id and the folder"
        )
        t:same("kept", again:readFile(t.folder .. "/file"), "the file")
      end
    end,
  },
  {
    name = "resume of an unknown id fails and creates nothing",
    needs = { "find" },
    run = function(t)
      local definition = t:define()
      local id = t:newId(definition)
      t:fails("not_found", "resume", definition.resume, definition, id)
      t:check(not isListed(t, definition, id), "resume has made a sandbox")
    end,
  },
  {
    name = "destroy removes everything, shut folders too, and can be repeated",
    run = function(t)
      local sandbox = t:create()
      t:same(
        0,
        sandbox:run("mkdir -p shut/in && touch trace shut/in/f && chmod 0 shut/in shut").exitCode,
        "the exit code"
      )
      sandbox:destroy()
      sandbox:destroy()
      t.provider.destroy(sandbox.id)
      t:fails("not_found", "a command afterwards", sandbox.run, sandbox, "true")
      if t.provider.find then
        t:fails("not_found", "resume afterwards", t:define().resume, t:define(), sandbox.id)
      end
      checkGone(t, sandbox.id)
    end,
  },
  {
    name = "destroying what never existed succeeds, twice",
    run = function(t)
      local definition = t:define()
      local id = t:newId(definition)
      t.provider.destroy(id)
      t.provider.destroy(id)
      t:check(not isListed(t, definition, id), "destroy has made a sandbox")
    end,
  },
  {
    name = "destroy ends processes that nobody waits for",
    run = function(t)
      local sandbox = t:create()
      sandbox:run(COUNTER)
      t:awaitNumber("count", sandbox)
      sandbox:destroy()
      checkCounterEnded(t, t:define():create { id = sandbox.id })
    end,
  },
  {
    name = "stop can be repeated, and the next call finds the files",
    needs = { "stop" },
    run = function(t)
      local sandbox = t:create()
      sandbox:writeFile("file", "kept")
      sandbox:stop()
      sandbox:stop()
      local again = t.provider.find and t:define():resume(sandbox.id) or sandbox
      t:same("kept", again:run("cat file").stdout, "the file")
    end,
  },
  {
    name = "stop ends a running command, and processes that nobody waits for",
    needs = { "stop", "concurrentExec" },
    run = function(t)
      local sandbox = t:create()
      sandbox:run(COUNTER)
      local running <close> = tasks.spawn(function()
        return sandbox:run "echo $$ >pid; exec sleep 60"
      end)
      t:awaitNumber("pid", sandbox)
      t:awaitNumber("count", sandbox)
      sandbox:stop()
      t:eventually("the command ends", function()
        return running.done
      end)
      t:check(running.failure or running:join().exitCode ~= 0, "the command should not count as a success")
      checkCounterEnded(t, sandbox)
    end,
  },
  {
    name = "onSession completes before create returns",
    run = function(t)
      local sandbox = t:create(t:define {
        onSession = function(ctx)
          ctx.use():run "echo prepared >file"
        end,
      })
      t:same("prepared\n", sandbox:readFile "file", "the file")
    end,
  },
  {
    name = "a failed set-up leaves nothing",
    run = function(t)
      local definition = t:define {
        onSession = function(ctx)
          ctx.use():writeFile("trace", "x")
          errors.raise("unavailable", "on purpose")
        end,
      }
      local id = t:newId(definition)
      t:fails("unavailable", "create", definition.create, definition, { id = id })
      checkGone(t, id)
    end,
  },
  {
    name = "an interrupted set-up leaves nothing",
    run = function(t)
      local reached = false
      local definition = t:define {
        onSession = function(ctx)
          ctx.use():writeFile("trace", "x")
          reached = true
          dawdle(t, ctx.use())
        end,
      }
      local id = t:newId(definition)
      do
        local creating <close> = tasks.spawn(function()
          definition:create { id = id }
        end)
        t:eventually("onSession runs", function()
          return reached or creating.done and creating:join()
        end)
      end
      checkGone(t, id)
    end,
  },
  {
    name = "32 callers get one finished sandbox, though the first is interrupted",
    run = function(t)
      local runs, callers = 0, {}
      local definition = t:define {
        onSession = function(ctx)
          runs = runs + 1
          ctx.use():run(runs == 1 and "echo half >>log" or "echo whole >>log")
          if runs == 1 then
            dawdle(t, ctx.use())
          end
        end,
      }
      local name = t:newSession(definition)
      local function open()
        local sandbox <close> = definition:session(name)
        return sandbox.id .. " " .. tostring(sandbox:readFile "log")
      end
      local first <close> = tasks.spawn(open)
      t:eventually("onSession runs", function()
        return runs > 0 or first.done and first:join()
      end)
      for index = 1, 31 do
        callers[index] = open
      end
      local rest <close> = tasks.spawn(function()
        return tasks.all(callers)
      end)
      core.sleep(50)
      first:cancel()
      local id = require("moonbox.identity").forSession(definition, name)
      for _, seen in ipairs(rest:join()) do
        t:same(id .. " whole\n", seen, "what a caller sees")
      end
      t:same(2, runs, "the number of set-ups")
    end,
  },
  {
    name = "a session keeps its files when hooks and variables change",
    run = function(t)
      local before = t:define({}, { envs = { TOKEN = "old" } })
      local name = t:newSession(before)
      do
        local sandbox <close> = before:session(name)
        sandbox:writeFile("file", "kept ")
      end
      local after = t:define({ onSession = error }, { envs = { TOKEN = "new" } })
      t:same("kept new\n", after:session(name):run("cat file; echo $TOKEN").stdout, "stdout")
    end,
  },
  {
    name = "a silent command is not idleness",
    run = function(t)
      local sandbox = t:create(t:define({}, { idleTimeoutMs = 100 }))
      t:same(0, sandbox:run("sleep 0.4; echo x >f").exitCode, "the exit code")
      t:same("x\n", sandbox:readFile "f", "the file")
    end,
  },
  {
    name = "raw gives the provider's own handle",
    needs = { "rawProviderHandle" },
    run = function(t)
      t:check(t.sandbox:raw() ~= nil, "raw gives nil")
    end,
  },
}
