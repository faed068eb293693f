-- Plugins in the exec form, on folders of this machine. `bare` has the least that a plugin can have;
-- `spawning` adds streaming and spawn; `blocking` is built on io.popen.
-- The option `tools` is the PATH of its commands, and holds `sh`.
local moonbox = require "moonbox"

local function launch(ctx, id, command, options)
  local env = { SANDBOX_MARK = id, PATH = ctx.options.tools and ctx.options.tools .. ":/usr/bin:/bin" }
  for name, value in pairs(options.env) do
    env[name] = value
  end
  return { argv = { (ctx.options.tools or "/bin") .. "/sh", "-c", command }, cwd = options.cwd, env = env }
end

local function spawn(command)
  local child, chunks, open = moonbox.process.spawn(command), {}, 2
  local tasks, changed = require "moonbox.tasks", require("moonbox.core.task").event()
  for _, name in ipairs { "stdout", "stderr" } do
    tasks.spawn(function()
      for chunk in child[name]:chunks() do
        chunks[#chunks + 1] = { chunk, name }
        changed:wake()
      end
      open = open - 1
    end, changed)
  end
  return {
    read = function()
      while not chunks[1] and open > 0 do
        changed:wait()
      end
      return table.unpack(table.remove(chunks, 1) or {})
    end,
    write = function(_, bytes)
      child:write(bytes)
    end,
    closeStdin = function()
      child.stdin:close()
    end,
    wait = function()
      local _ <close> = child
      return child:wait()
    end,
  }
end

local function instance(ctx, id, full)
  return {
    workingDirectory = ctx.directory .. "/" .. id .. "/files",
    exec = function(command, options)
      local run = launch(ctx, id, command, options)
      run.stdin, run.onOutput = options.stdin, full and options.onOutput or nil
      local result = moonbox.process.run(run)
      return {
        stdout = result.stdout,
        stderr = result.stderr,
        exitCode = result.exitCode or 128 + result.signal,
      }
    end,
    readFile = moonbox.fs.readFile,
    writeFile = function(path, bytes)
      local file <close> = assert(io.open(path, "wb"))
      assert(file:write(bytes))
    end,
    spawn = full and function(command, options)
      local process = spawn(launch(ctx, id, command, options))
      return options.stdin and process or process:closeStdin() or process
    end or nil,
  }
end

local function factory(full)
  return function(ctx)
    return {
      capabilities = { edgeEgressEnforcement = false, streamingExec = full },
      options = { tools = "string" },
      get = function(id)
        moonbox.fs.makeDir(ctx.directory .. "/" .. id .. "/files")
        return instance(ctx, id, full)
      end,
      destroy = function(id)
        moonbox.process.run {
          command = [[while pids=$(grep -lszx "SANDBOX_MARK=$ID" /proc/[0-9]*/environ | cut -d/ -f3); [ "$pids" ]
            do kill -9 $pids; done]],
          env = { ID = id },
        }
        moonbox.fs.removePath(ctx.directory .. "/" .. id .. "/files", { recursive = true, force = true })
      end,
    }
  end
end

moonbox.registerProvider("bare", factory(false))
moonbox.registerProvider("spawning", factory(true))

moonbox.registerProvider("blocking", function(ctx)
  local provider = factory(false)(ctx)
  local get = provider.get
  function provider.get(id)
    local made = get(id)
    function made.exec(command, options)
      local shell, run, files = require "moonbox.shell", launch(ctx, id, command, options), os.tmpname()
      local words = { "env", "-C", run.cwd }
      for name, value in pairs(run.env) do
        words[#words + 1] = name .. "=" .. value
      end
      moonbox.fs.writeFile(files, options.stdin or "")
      local pipe =
        io.popen(("%s %s <%s 2>%s.err"):format(shell.join(words), shell.join(run.argv), files, files))
      local result = { stdout = pipe:read "a", exitCode = select(3, pipe:close()) }
      result.stderr = moonbox.fs.readFile(files .. ".err")
      os.remove(files)
      os.remove(files .. ".err")
      return result
    end
    return made
  end
  return provider
end)

return factory
