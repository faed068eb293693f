---What benchmarks measure and report with. They run under `moonbox script`, in a scratch folder.
local child = require "moonbox.core.child"
local moonbox = require "moonbox"
local system = require "moonbox.core.system"

---@class Bench
local bench = {
  program = system.executable(),
  root = assert(moonbox.fs.realPath(arg[0]:gsub("[^/]*$", "") .. "../../..")),
  scratch = system.cwd(),
  missed = 0,
}

---The peer for starting a sandbox, up to the command.
bench.bubblewrap =
  { "bwrap", "--unshare-all", "--ro-bind", "/usr", "/usr", "--proc", "/proc", "--dev", "/dev" }
for _, name in ipairs { "bin", "lib", "lib64" } do
  table.move({ "--symlink", "usr/" .. name, "/" .. name }, 1, 3, #bench.bubblewrap + 1, bench.bubblewrap)
end

---Runs a program that must succeed, and returns its output.
---@param argv string[]
---@return string
function bench.output(argv)
  local result = moonbox.process.run { argv = argv }
  assert(result.exitCode == 0, table.concat(argv, " ") .. " failed: " .. result.stderr)
  return result.stdout
end

---A function that runs a program with no input or output. The lists are joined into its argv.
---@param ... string[]
---@return fun()
function bench.command(...)
  local argv = {}
  for _, words in ipairs { ... } do
    table.move(words, 1, #words, #argv + 1, argv)
  end
  if not argv[1]:find "/" then -- searching PATH is no part of the work
    argv[1] = bench.output({ "sh", "-c", 'command -v "$0"', argv[1] }):gsub("\n", "")
  end
  return function()
    if child.spawn({ argv = argv, streams = { false, false, false } }):wait().exitCode ~= 0 then
      error(table.concat(argv, " ") .. " failed")
    end
  end
end

---Runs the benchmark of this name again, in a box with the engine of that name.
---@param engine string
---@param name? string The benchmark. Default: the engine's.
function bench.inBox(engine, name)
  local env = { HOME = bench.output({ "sh", "-c", "eval echo ~$(id -un)" }):match "[^\n]*" }
  local argv = require("moonbox.tables").joined(
    { "scripts/box", "run", engine, "env", "--chdir=/var/tmp", "MOONBOX_HOME=/var/tmp/state" },
    { bench.program, "script", bench.root .. "/scripts/benchmarks/support/main.lua", name or engine }
  )
  local result = moonbox.process.run { argv = argv, cwd = bench.root, env = env }
  io.write(result.stdout:match "%-%-|\n(.*)" or "")
  io.stderr:write(result.stderr)
  bench.missed = bench.missed + (result.exitCode == 0 and 0 or 1)
end

---@param values number[]
---@return number
function bench.median(values)
  table.sort(values)
  return values[(#values + 1) // 2]
end

---Times the functions in turn, so that a change in the machine's load hits them alike.
---@param rounds integer
---@param functions function[]
---@param between? fun() Runs before each call, untimed.
---@return number ... The median of each, in milliseconds.
function bench.compare(rounds, functions, between)
  local medians = {}
  for index in ipairs(functions) do
    medians[index] = {}
  end
  for round = -(rounds // 10), rounds - 1 do
    for index, body in ipairs(functions) do
      if between then
        between()
      end
      local began = moonbox.now()
      body()
      medians[index][math.max(round, 0) + 1] = moonbox.now() - began -- rounds below 0 warm up
    end
  end
  for index, times in ipairs(medians) do
    medians[index] = bench.median(times)
  end
  return table.unpack(medians)
end

---@class BenchRow
---@field work string
---@field ours number
---@field unit? string Default "ms".
---@field peer? string
---@field theirs? number
---@field atMost? number A ratio where there is a peer, and otherwise a figure.
---@field atLeast? number
---@field atMostOver? number How far `ours` may be above `theirs`.

---Prints one row of the table.
---@param row BenchRow
function bench.report(row)
  local unit = row.unit or "ms"
  local function figure(value)
    return (value >= 100 and "%.0f %s" or "%.3g %s"):format(value, unit)
  end
  local score = row.theirs and row.ours / row.theirs or row.ours
  local bound, target, met = row.atMost or row.atLeast, "", nil
  if row.atMostOver then
    target, met = "at most +" .. figure(row.atMostOver), row.ours - row.theirs <= row.atMostOver
  elseif bound then
    target = (row.atMost and "at most " or "at least ")
      .. (row.theirs and ("%gx"):format(bound) or figure(bound))
    met = row.atMost and score <= bound or not row.atMost and score >= bound
  end
  bench.missed = bench.missed + (met == false and 1 or 0)
  local cells = {
    row.work,
    figure(row.ours),
    row.theirs and row.peer .. " " .. figure(row.theirs) or "",
    row.theirs and ("%.2fx"):format(score) or "",
    target,
    met == nil and "" or met and "met" or "MISSED",
  }
  print("| " .. table.concat(cells, " | ") .. " |")
end

return bench
