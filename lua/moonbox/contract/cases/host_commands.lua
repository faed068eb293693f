local core = require "moonbox.core.task"
local tasks = require "moonbox.tasks"

local NEEDS = { "hostCommands" }

---@param t moonbox.ContractTrial
---@param commands table<string, fun(ctx: moonbox.CommandContext): any>
---@return moonbox.Sandbox
local function sandboxWith(t, commands)
  local definition = t:define { commands = commands }
  local id = t:newId(definition)
  definition.loadable = false -- no file holds these functions
  return definition:create { id = id }
end

---@type moonbox.ContractCase[]
return {
  {
    name = "a host command works in pipelines, byte for byte, and its error is its own",
    needs = NEEDS,
    run = function(t)
      local sandbox <close> = sandboxWith(t, {
        reverse = function(ctx)
          return { stdout = ctx.stdin:reverse() }
        end,
        describe = function(ctx)
          ctx.fs:writeFile("copy", ctx.fs:readFile "original" .. ctx.env.MARK)
          return { stdout = table.concat(ctx.args, "|"), stderr = ctx.cwd:match "[^/]*$", exitCode = 3 }
        end,
        broken = function()
          error("no service", 0)
        end,
      })
      local bytes = t.allBytes():rep(8192)
      local piped =
        sandbox:run { command = "cat | reverse >reversed && reverse <reversed | cat", stdin = bytes }
      t:same(bytes, piped.stdout, "what came through")
      t:same(bytes:reverse(), sandbox:readFile "reversed", "the file")

      local described = sandbox:run "mkdir in && cd in && printf a >original && MARK=b describe '' 'x y'"
      t:same({ "|x y", "in", 3 }, { described.stdout, described.stderr, described.exitCode }, "the result")
      t:same("ab", sandbox:readFile "in/copy", "the file that it wrote")

      local failed = sandbox:run "broken; echo $?; echo unread | { describe 2>/dev/null; cat; }"
      t:same({ "1\nunread\n", "broken: no service\n" }, { failed.stdout, failed.stderr }, "the output")
      t:same("cba", sandbox:run({ argv = { "reverse" }, stdin = "abc" }).stdout, "its output with no shell")
    end,
  },
  {
    name = "a waiting host command holds up no other, and a timeout cancels it",
    needs = NEEDS,
    run = function(t)
      local started, aborted = 0, 0
      local sandbox <close> = sandboxWith(t, {
        stuck = function(ctx)
          started = started + 1
          local _ <close> = tasks.defer(function()
            aborted = aborted + (ctx.signal.aborted and 1 or 0)
          end)
          core.sleep(math.huge)
        end,
        quick = function()
          return { stdout = "done" }
        end,
      })
      local process = sandbox:spawn "stuck"
      t:eventually("the function runs", function()
        return started == 1
      end)
      t:same({ "done", 0 }, { sandbox:run("quick").stdout, aborted }, "the other's output, and the cancelled")
      process:kill()
      t:same(true, sandbox:run({ command = "stuck", timeoutMs = 200 }).timedOut, "timedOut")
      t:eventually("the functions are cancelled", function()
        return aborted == started
      end)
    end,
  },
}
