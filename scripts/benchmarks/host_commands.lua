---Host commands, beside programs that do the same.
local moonbox = require "moonbox"

local commands = {
  hi = function()
    return "hi\n"
  end,
  same = function(ctx)
    return ctx.stdin
  end,
}

---@param sandbox moonbox.Sandbox
---@param command string
---@return fun()
local function running(sandbox, command)
  return function()
    assert(sandbox:run(command).exitCode == 0)
  end
end

---@param bench Bench
return function(bench)
  for _, provider in ipairs { "native", "virtual" } do
    local sandbox <close> = moonbox.defineSandbox({ backend = provider, commands = commands }):createScoped()
    sandbox:writeFile("large", ("x"):rep(32 << 20))
    for _, row in ipairs {
      { work = "a host command", rounds = 500, "hi", "/bin/echo hi" },
      {
        work = "32 MiB through a host command",
        rounds = 10,
        "same <large | wc -c",
        "cat <large | cat | wc -c",
      },
    } do
      local ours, theirs = bench.compare(row.rounds, { running(sandbox, row[1]), running(sandbox, row[2]) })
      bench.report {
        work = row.work .. " on " .. provider,
        ours = ours,
        peer = "`" .. row[2]:gsub("|", "\\|") .. "`",
        theirs = theirs,
      }
    end
  end
end
