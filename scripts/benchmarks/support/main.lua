---Runs benchmarks. Each is a file in the folder above that returns a function of `bench`.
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
  print(("\n%s\n\n| Work | moonbox | Peer | Ratio | Target | |\n|---|---|---|---|---|---|"):format(name))
  dofile(folder .. "/" .. name .. ".lua")(bench)
end
os.exit(bench.missed == 0)
