local core = require "moonbox.core.task"
local fs = require "moonbox.core.fs"
local system = require "moonbox.core.system"
local tasks = require "moonbox.tasks"

local FILES = "mkdir d; echo one > d/f; chmod 640 d/f; ln -s d/f link; touch -t 200102030405 d/f"
local DESCRIBE = "ls -A; cat link; readlink link; stat -c '%a %Y' d/f"

---@param t moonbox.ContractTrial
---@param sandbox moonbox.Sandbox
---@param command string
---@return string
local function output(t, sandbox, command)
  local result = sandbox:run(command)
  t:same(0, result.exitCode, ("the exit code (stderr has %q)"):format(result.stderr:sub(1, 200)))
  return result.stdout
end

---@param definition moonbox.Definition
---@param sandbox moonbox.Sandbox
---@return moonbox.Snapshot
---@return table deletion A `<close>` value.
local function snapshotOf(definition, sandbox)
  local snapshot = sandbox:snapshot()
  return snapshot, tasks.defer(function()
    definition:deleteSnapshot(snapshot)
  end)
end

---@param t moonbox.ContractTrial
---@param sandbox moonbox.Sandbox
---@param name "restore"|"diff"
local function needsOperation(t, sandbox, name)
  if not sandbox._instance[name] then
    t:fails("capability_unsupported", name, sandbox[name], sandbox, "any")
    t:skip("the provider lacks " .. name)
  end
end

---`sb:rename` and `mv` copy a folder that rename(2) refuses, so a guest is asked for the call alone.
---@param sandbox moonbox.Sandbox
local function renameFolder(sandbox)
  if not sandbox._instance.connect then
    return sandbox:rename("d", "renamed")
  end
  local fields = { target = sandbox:resolvePath "renamed" }
  local request = require("moonbox.sandbox.files").request(sandbox, "d", {}, fields)
  require("moonbox.transport").call(sandbox, "rename", request)
end

---@type moonbox.ContractCase[]
return {
  {
    name = "a snapshot outlives its sandbox, and new ones start from it",
    needs = { "snapshots" },
    run = function(t)
      local definition = t:define()
      local sandbox = t:create(definition)
      local expected = output(t, sandbox, FILES .. "; " .. DESCRIBE)
      local snapshot, _ <close> = snapshotOf(definition, sandbox)
      output(t, sandbox, "echo two > d/f")
      sandbox:destroy()
      local copy = definition:create { id = t:newId(definition), snapshot = snapshot.id }
      definition:deleteSnapshot(snapshot)
      t:same(expected, output(t, copy, DESCRIBE), "the copy's files")
      local again = { id = t:newId(definition), snapshot = snapshot.id }
      t:fails("not_found", "a deleted snapshot", definition.create, definition, again)
    end,
  },
  {
    name = "restore brings back the files and removes the newer ones",
    needs = { "snapshots" },
    run = function(t)
      local definition = t:define()
      local sandbox = t:create(definition)
      needsOperation(t, sandbox, "restore")
      local expected = output(t, sandbox, FILES .. "; " .. DESCRIBE)
      local snapshot, _ <close> = snapshotOf(definition, sandbox)
      output(t, sandbox, "rm -r d; touch newer")
      sandbox:restore(snapshot)
      t:same(expected, output(t, sandbox, DESCRIBE), "the restored files")
      renameFolder(sandbox)
    end,
  },
  {
    name = "a fork has the files, skips onSession and goes its own way",
    needs = { "snapshots" },
    run = function(t)
      local definition = t:define {
        onSession = function(ctx)
          ctx.use():run "echo once >> log"
        end,
      }
      local sandbox = t:create(definition)
      local expected = output(t, sandbox, FILES .. "; " .. DESCRIBE)
      local fork = sandbox:fork(t:newSession(definition))
      t:same(expected, output(t, fork, DESCRIBE), "the fork's files")
      t:same("once\n", fork:readFile "log", "what onSession wrote")
      output(t, fork, "echo two > d/f")
      renameFolder(fork)
      t:same(expected, output(t, sandbox, DESCRIBE), "the original's files")
    end,
  },
  {
    name = "diff lists what has changed since a snapshot",
    needs = { "snapshots" },
    run = function(t)
      local definition = t:define()
      local sandbox = t:create(definition)
      needsOperation(t, sandbox, "diff")
      output(t, sandbox, "echo 1 | tee edited gone same")
      local snapshot, _ <close> = snapshotOf(definition, sandbox)
      output(t, sandbox, "echo 2 | tee edited new; rm gone")
      local seen = {}
      for _, change in
        ipairs(sandbox:diff(snapshot) --[[@as moonbox.Change[] ]])
      do
        if require("moonbox.paths").isInside(change.path, sandbox.workingDirectory) then
          seen[change.path:match "[^/]*$"] = change.change
        end
      end
      t:same({ edited = "modified", gone = "deleted", new = "added" }, seen, "the changes")
    end,
  },
  {
    name = "a template is built once, from the workspace and bootstrap",
    needs = { "templates" },
    run = function(t)
      local folder = require("moonbox.paths").home() .. "/workspace-" .. system.randomHex(8)
      local definition = t:define {
        workspace = folder,
        bootstrap = function(ctx)
          ctx.use():run { command = 'echo "$BUILD" > built', env = { BUILD = system.randomHex(8) } }
        end,
      }
      local _ <close> = tasks.defer(function()
        require("moonbox.templates").forget(definition)
        fs.remove(folder)
      end)
      for path, text in pairs { ["d/seed"] = "seed\n", [".gitignore"] = "ignored\n", ignored = "" } do
        require("moonbox.host.fs").writeFile(folder .. "/" .. path, text)
      end
      local first = t:create(definition)
      local built = output(t, first, "cat built")
      renameFolder(first)
      t:same(
        "seed\n" .. built,
        output(t, t:create(definition), "cat d/seed built"),
        "a second sandbox's files"
      )
      t:same(nil, first:readFile "ignored", "a file that .gitignore names")
    end,
  },
  {
    name = "pause holds processes until the next use",
    needs = { "pause", "backgroundProcesses" },
    run = function(t)
      local sandbox = t:create()
      sandbox:spawn "for n in $(seq 2000); do { cat /proc/uptime || date '+%s.%N .'; } >> ticks; sleep 0.01; done"
      t:eventually("the process runs", function()
        return (sandbox:readFile "ticks" or ""):find "\n"
      end)
      sandbox:pause()
      sandbox:pause()
      core.sleep(500)
      t:eventually("a gap as long as the pause shows in its work", function()
        local before
        for seconds in (sandbox:readFile "ticks" or ""):gmatch "([%d.]+) [^\n]*\n" do
          if before and tonumber(seconds) - before > 0.45 then
            return true
          end
          before = tonumber(seconds)
        end
      end)
    end,
  },
}
