---Each feature through each interface on each local provider, at a usual size and at ten times it.
---A cell includes its client's work, such as encoding JSON. Only growth beyond linear is a miss.
---MATRIX_ONLY is a Lua pattern that picks works by name.
local interfaces = require "interfaces"
local moonbox = require "moonbox"

local ROUNDS, SCALE = 3, 10
-- A cell is flagged past this multiple of the best, or of its own usual size, plus a program's start.
local FAR_SLOWER, BEYOND_LINEAR, ALLOWANCE_MS = 4, 2 * SCALE, 10

---@param size integer
---@return string
local function text(size)
  local line = 'a "line" of text,\tnaïve as most are, with a number: 12345\n'
  return line:rep(size // #line)
end

---A tree on the host, which is made once.
---@param count integer
---@param perFolder integer
---@return string
local function plant(count, perFolder)
  local root = ("tree-%d-%d"):format(count, perFolder)
  if moonbox.fs.stat(root) then
    return root
  end
  for index = 0, count - 1 do
    local folder = perFolder < count and ("%s/%d"):format(root, index // perFolder) or root
    if index % perFolder == 0 then
      moonbox.fs.makeDir(folder)
    end
    local file <close> = assert(io.open(("%s/%d.txt"):format(folder, index), "w"))
    file:write(text(index % 4096))
  end
  return root
end

---What a work is given.
---@class BenchScene
---@field size integer
---@field bytes string Text of that size, which the file `path` holds too.
---@field path string Absolute, in the sandbox.
---@field sandbox moonbox.Sandbox
---@field calls BenchCalls Those of the command line.
---@field [string] any

---What is done once for a size and a provider.
local stage = {}

---@param scene BenchScene
function stage.file(scene)
  scene.bytes = text(scene.size)
  scene.sandbox:writeFile(scene.path, scene.bytes)
end

---@param scene BenchScene
---@param perFolder? integer
function stage.tree(scene, perFolder)
  scene.tree = plant(scene.size, perFolder or 20)
  scene.calls.copy(scene.tree, ":" .. scene.path)
end

---@param scene BenchScene
function stage.folder(scene)
  stage.tree(scene, scene.size)
end

---@param scene BenchScene
function stage.jobs(scene)
  for _ = #scene.sandbox:processes() + 1, scene.size do
    scene.sandbox:spawn(""):wait()
  end
end

---@param scene BenchScene
function stage.journal(scene)
  stage.file(scene)
  local process <close> = scene.sandbox:spawn("cat " .. scene.path)
  scene.id = process:wait() and process.id
end

---@param scene BenchScene
function stage.snapshot(scene)
  stage.tree(scene)
  scene.id = scene.sandbox:snapshot().id
end

---@param scene BenchScene
local function removePath(scene)
  scene.sandbox:removePath(scene.path, { recursive = true, force = true })
end

---@class BenchWork
---@field [1] string Its name, in which %d is the usual size.
---@field [2] string The call that it needs.
---@field [3] fun(call: function, scene: BenchScene, calls: BenchCalls)
---@field size? integer
---@field stage? fun(scene: BenchScene)
---@field before? fun(scene: BenchScene) Runs before each call, untimed.
---@field without? string An interface that offers the call, but not this use of it.

-- stylua: ignore
---@type BenchWork[]
local works = {
  { "create and remove", "create", function(create) create() end },
  { "ls", "ls", function(ls) ls() end },
  { "stop and wake", "stop", function(stop, _, calls) stop(); calls.run "" end },
  { "run `echo`", "run", function(run) run "echo hi" end },
  { "run, %d bytes out", "run", function(run, s) run("cat " .. s.path) end, size = 3000000, stage = stage.file },
  { "run, %d bytes in", "run", function(run, s) run("cat >/dev/null", s.bytes) end, size = 3000000,
    stage = stage.file, without = "HTTP" },
  { "run, %d tiny writes", "run",
    function(run, s) run(("for ((i = 0; i < %d; i++)); do echo $i; done"):format(s.size)) end, size = 2000 },
  { "spawn and kill", "spawn", function(spawn, _, calls) calls.kill(spawn "sleep 60") end },
  { "ps, %d jobs", "ps", function(ps) ps() end, size = 100, stage = stage.jobs },
  { "logs, %d bytes", "logs", function(logs, s) logs(s.id) end, size = 1000000, stage = stage.journal,
    without = "MCP" },
  { "read %d bytes", "read", function(read, s) read(s.path) end, size = 3000000, stage = stage.file },
  { "write %d bytes", "write", function(write, s) write(s.path, s.bytes) end, size = 3000000,
    stage = stage.file, before = removePath },
  { "list %d files", "list", function(list, s) list(s.path) end, size = 1000, stage = stage.folder },
  { "remove %d files", "remove", function(remove, s) remove(s.path) end, size = 200, before = stage.tree },
  { "copy in %d files", "copy", function(copy, s) copy(s.tree, ":" .. s.path) end, size = 500,
    stage = stage.tree, before = removePath },
  { "copy out %d files", "copy", function(copy, s) copy(":" .. s.path, "copy") end, size = 500,
    stage = stage.tree, before = function() moonbox.fs.removePath("copy", { recursive = true, force = true }) end },
  { "`bash`, %d bytes out", "tool", function(tool, s) tool("bash", { command = "cat " .. s.path }) end,
    size = 1000000, stage = stage.file },
  { "`read_file` of %d bytes", "tool", function(tool, s) tool("read_file", { path = s.path }) end,
    size = 1000000, stage = stage.file },
  { "`write_file` of %d bytes", "tool",
    function(tool, s) tool("write_file", { path = s.path, content = s.bytes }) end,
    size = 1000000, stage = stage.file, before = removePath },
  { "`edit_file` in %d bytes", "tool",
    function(tool, s) tool("edit_file", { path = s.path, edits = { { oldText = "old", newText = "new" } } }) end,
    size = 1000000, before = function(s) s.sandbox:writeFile(s.path, text(s.size) .. "old\n") end },
  { "`glob` in %d files", "tool", function(tool, s) tool("glob", { path = s.path, pattern = "*7.md" }) end,
    size = 500, stage = stage.tree },
  { "`grep` in %d files", "tool", function(tool, s) tool("grep", { path = s.path, pattern = "rare\\w" }) end,
    size = 500, stage = stage.tree },
  { "snapshot of %d files", "snapshot", function(snapshot) snapshot() end, size = 300, stage = stage.tree },
  { "diff of %d files", "diff", function(diff, s) diff(s.id) end, size = 300, stage = stage.snapshot },
  { "restore %d files", "restore", function(restore, s) restore(s.id) end, size = 300, stage = stage.snapshot },
  { "fork %d files, and remove", "fork", function(fork) fork() end, size = 300, stage = stage.tree },
}

---@param bench Bench
---@param work BenchWork
---@param place BenchPlace
---@param size integer
---@return table<string, number> # Milliseconds, by interface.
local function measure(bench, work, place, size)
  local sandbox = place.sandbox
  local scene = { size = size, sandbox = sandbox, calls = place.calls["command line"] }
  scene.path = sandbox:resolvePath "subject"
  removePath(scene)
  if work.stage then
    work.stage(scene)
  end
  local names, bodies, times = {}, {}, {}
  for _, name in ipairs(interfaces.names) do
    local calls = place.calls[name]
    if calls[work[2]] and name ~= work.without then
      names[#names + 1], bodies[#bodies + 1] =
        name, function()
          work[3](calls[work[2]], scene, calls)
        end
    end
  end
  local function before()
    return work.before and work.before(scene)
  end
  for index, ms in ipairs { bench.compare(work.size and ROUNDS or ROUNDS * SCALE, bodies, before) } do
    times[names[index]] = ms
  end
  return times
end

---@param ms number
---@return string
local function figure(ms)
  return (ms >= 100 and "%.0f" or ms >= 1 and "%.1f" or "%.2f"):format(ms)
end

---@param bench Bench
---@param work BenchWork
---@param places BenchPlace[]
local function report(bench, work, places)
  local usual, large, best = {}, {}, math.huge
  for index, place in ipairs(places) do
    usual[index] = measure(bench, work, place, work.size or 0)
    large[index] = work.size and measure(bench, work, place, work.size * SCALE) or usual[index]
    for _, ms in pairs(large[index]) do
      best = math.min(best, ms)
    end
  end
  for index, place in ipairs(places) do
    local cells = { index == 1 and work[1]:format(work.size) or "", place.provider }
    for column, name in ipairs(interfaces.names) do
      local small, big, cell = usual[index][name], large[index][name], ""
      if small then
        local outgrows = big > BEYOND_LINEAR * small + ALLOWANCE_MS
        bench.missed = bench.missed + (outgrows and 1 or 0)
        cell = figure(small)
          .. (work.size and ", " .. figure(big) or "")
          .. (outgrows and " BEYOND LINEAR" or big > FAR_SLOWER * best + ALLOWANCE_MS and " FAR SLOWER" or "")
      end
      cells[column + 2] = cell
    end
    print("| " .. table.concat(cells, " | ") .. " |")
  end
end

---@param bench Bench
local function run(bench)
  local native <close> = interfaces.open "native"
  local plain <close> = interfaces.open "local"
  local virtual <close> = interfaces.open "virtual"
  for _, work in ipairs(works) do
    if work[1]:find(os.getenv "MATRIX_ONLY" or "") then
      report(bench, work, { native, plain, virtual })
    end
  end
end

return run, { "Work (ms, and at ten times the size)", "Provider", table.unpack(interfaces.names) }
