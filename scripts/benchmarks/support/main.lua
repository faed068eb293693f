---Runs benchmarks. Each is a file in the folder above that returns a function of `bench`, and
---then the heads of its columns if it has a table of its own.
local bench = require "bench"
local moonbox = require "moonbox"

local folder = bench.root .. "/scripts/benchmarks"
local names = { ... }
for _, entry in ipairs(#names == 0 and moonbox.fs.listDir(folder) or {}) do
  names[#names + 1] = entry.name:match "^(.*)%.lua$"
end

local _ <close> = setmetatable({}, {
  __close = function()
    for _, sandbox in ipairs(moonbox.json.decode(bench.output { bench.program, "ls", "--json" })) do
      bench.output { bench.program, "rm", "--force", "--id", sandbox.id }
    end
  end,
})
for _, name in ipairs(names) do
  local run, columns = dofile(folder .. "/" .. name .. ".lua")
  columns = columns or { "Work", "moonbox", "Peer", "Ratio", "Target", "" }
  print(("\n%s\n\n| %s |\n|%s"):format(name, table.concat(columns, " | "), ("---|"):rep(#columns)))
  run(bench)
end
os.exit(bench.missed == 0)
