---The file utilities of the virtual sandbox beside GNU's, on a tree of 20,000 files.
local moonbox = require "moonbox"

local ROUNDS = 5
local FILL = [[
  mkdir -p tree/part{1..20}/folder{1..20}
  for folder in tree/*/*; do for name in {1..25}.{c,txt}; do echo "$folder $name" >$folder/$name; done; done
  cp -r tree twin
  seq 300000 >old
  sed 's/77$/changed/' old >new
]]
local COMMANDS = {
  "find tree -name '*.c'",
  "find tree -type f -size -2 -printf '%p %s\\n'",
  "find tree -type f | xargs true",
  "ls -R tree",
  "ls -lR tree",
  "du -s tree",
  "cp -r tree copy && rm -r copy",
  "diff -r tree twin",
  "! diff -u old new",
}

---@param bench Bench
return function(bench)
  local sandbox <close> = moonbox.defineSandbox({ backend = "virtual" }):createScoped()
  bench.output { "bash", "-c", FILL }
  assert(sandbox:run(FILL).exitCode == 0)
  for _, command in ipairs(COMMANDS) do
    local script = command .. " >output"
    local ours, theirs = bench.compare(ROUNDS, {
      function()
        assert(sandbox:run(script).exitCode == 0)
      end,
      bench.command { "bash", "-c", script },
    })
    bench.report { work = ("`%s`"):format(command), ours = ours, peer = "GNU", theirs = theirs, atMost = 1.5 }
  end
end
