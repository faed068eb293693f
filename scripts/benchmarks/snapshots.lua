---Templates, snapshots and forks of a tree of 20,000 files.
local fs = require "moonbox.core.fs"
local moonbox = require "moonbox"
local paths = require "moonbox.paths"

local FILES, PER_FOLDER = 20000, 10
local ROUNDS = 3 -- each leaves several copies of the tree

---Sizes spread as in a source tree: half are under 2 KB, and a few are over 30 KB.
---@param bench Bench
---@return string
local function makeProject(bench)
  local folder = bench.scratch .. "/project"
  math.randomseed(1)
  for index = 0, FILES - 1 do
    local parent = ("%s/package%d/module%d"):format(folder, index // 400, index // PER_FOLDER)
    fs.makeDir(parent)
    local file <close> = assert(io.open(("%s/file%d.txt"):format(parent, index), "w"))
    file:write(("line %07d\n"):format(index):rep(math.floor(2 ^ (2 + 5 * (math.random() + math.random())))))
  end
  moonbox.fs.writeFile(folder .. "/.gitignore", "node_modules/\n*.log\n/build\n")
  local commit =
    "git init -q && git add . && git -c gc.auto=0 -c user.name=b -c user.email=b@b.test commit -qm b"
  bench.output { "sh", "-c", 'cd "$0" && ' .. commit .. " && git gc -q", folder }
  return folder
end

---Waits for the spares that are being made, and for the disk.
---@param bench Bench
---@param removeSpares? boolean
local function settle(bench, removeSpares)
  moonbox.sleep(100)
  local templates = paths.home() .. "/sandboxes/native/.templates"
  for _, family in ipairs(fs.list(templates) or {}) do
    for _, name in ipairs(fs.list(templates .. "/" .. family) or {}) do
      local folder = templates .. "/" .. family .. "/" .. name
      local _ <close> = require("moonbox.state").lock(folder)
      if removeSpares then
        require("moonbox.templates.spares").drop(folder)
      end
    end
  end
  bench.output { "sync", "-f", bench.scratch }
end

local count = 0

---@return string
local function fresh()
  count = count + 1
  return "copy" .. count
end

---@param bench Bench
---@param ... string
---@return fun()
local function newSession(bench, ...)
  local flags = { ... }
  return function()
    bench.command({ bench.program, "run", "-s", fresh() }, flags, { "--", "/bin/true" })()
  end
end

---@param bench Bench
---@param project string
local function withSpare(bench, project)
  local definition = moonbox.defineSandbox { workspace = project }
  local function check()
    require("moonbox.templates").obtain(definition)
  end
  check()
  settle(bench)
  local checked, status = bench.compare(30, { check, bench.command { "git", "-C", project, "status" } })
  bench.report {
    work = "the check that `workspace` is unchanged",
    ours = checked,
    peer = "`git status`",
    theirs = status,
    atMost = 1,
  }

  local seeded, empty
  seeded, empty, checked = bench.compare(
    5,
    { newSession(bench, "--workspace", project), newSession(bench), check },
    function()
      settle(bench)
    end
  )
  bench.report {
    work = "new session from a 20,000-file template, spare ready",
    ours = seeded,
    peer = "2 empty sessions + the check",
    theirs = 2 * empty + checked,
    atMost = 1,
  }
end

---@param bench Bench
---@param project string
local function againstCopy(bench, project)
  local function verb(name, session, argument)
    bench.command { bench.program, name, "-s", session, argument }()
  end
  -- With no template behind it, a first snapshot has everything to store.
  bench.output { bench.program, "run", "-s", "plain", "--mount", project .. ":/p", "-c", "cp -a /p/. ." }
  local plain = require("moonbox.definition").bare():session "plain" -- as the command line names it
  local session = newSession(bench, "--workspace", project)
  local copy, noSpare, first, second, fork = bench.compare(ROUNDS, {
    function()
      bench.command { "cp", "-a", project, fresh() }()
    end,
    session,
    function()
      verb("snapshot", "plain")
    end,
    function()
      verb("snapshot", "plain")
    end,
    function()
      verb("fork", "plain", fresh())
    end,
  }, function()
    local taken = plain:snapshots()
    if #taken == 2 then
      plain:deleteSnapshot(taken[1])
      plain:deleteSnapshot(taken[2])
    end
    local edit = "for n in $(seq 10); do date >> package$n/module$((n * 40))/file$((n * 400)).txt; done"
    assert(plain:run(edit).exitCode == 0)
    settle(bench, true)
  end)
  for _, row in ipairs {
    { work = "new session from that template, no spare", ours = noSpare, atMost = 1 },
    { work = "first snapshot", ours = first, atMost = 1 },
    { work = "second snapshot, 10 files changed", ours = second, atMost = 0.2 },
    { work = "fork", ours = fork, atMost = 1 },
  } do
    row.peer, row.theirs = "`cp -a`", copy
    bench.report(row)
  end
end

---@param bench Bench
return function(bench)
  local project = makeProject(bench)
  newSession(bench, "--workspace", project)()
  withSpare(bench, project)
  againstCopy(bench, project)
end
