---The text utilities of the virtual sandbox beside the programs that they follow.
local moonbox = require "moonbox"

local SIZES = { { name = "1 MB", copies = 1, rounds = 20 }, { name = "100 MB", copies = 100, rounds = 3 } }
local COMMANDS = {
  "cat",
  "wc",
  "tail -n 10000",
  "grep -i error",
  "grep -En '[0-9]{3}7 1[a-c]'",
  "rg -w error",
  "sort",
  "sort -k3,3n",
  "uniq -c",
  "cut -d' ' -f2,4",
  "tr a-z A-Z",
  "base64",
  "sha256sum",
}

---A megabyte of log lines.
---@return string
local function sampleText()
  math.randomseed(1)
  local levels, lines = { "info", "warn", "error", "debug" }, {}
  for index = 1, 20000 do
    local level = levels[math.random(#levels)]
    lines[index] = ("%08d %-5s %06d %x %x\n"):format(
      math.random(1 << 24),
      level,
      math.random(999999),
      math.random(1 << 52, 1 << 53),
      math.random(1 << 44, 1 << 45)
    )
  end
  return table.concat(lines)
end

---@param bench Bench
return function(bench)
  local text = sampleText()
  local sandbox <close> = moonbox.defineSandbox({ backend = "virtual" }):createScoped()
  moonbox.fs.writeFile("sample", text)
  sandbox:writeFile("sample", text)
  for _, size in ipairs(SIZES) do
    local fill = ("for _ in {1..%d}; do cat sample; done >input"):format(size.copies)
    bench.output { "bash", "-c", fill }
    assert(sandbox:run(fill).exitCode == 0)
    for _, command in ipairs(COMMANDS) do
      local script = command .. " <input >output" -- GNU grep stops early for /dev/null
      local ours, theirs = bench.compare(size.rounds, {
        function()
          assert(sandbox:run(script).exitCode == 0)
        end,
        bench.command { "bash", "-c", script },
      })
      local work = ("`%s`, %s"):format(command, size.name)
      bench.report { work = work, ours = ours, peer = "the real one", theirs = theirs, atMost = 1.5 }
    end
  end
end
