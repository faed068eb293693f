---Starting from an image, unpacking one, and what a mount adds to a start.
local moonbox = require "moonbox"

local BUILD = [[
mkdir -p root/data && cd root
cp --parents -L /bin/true $(ldd /bin/true | grep -o '/[^ ]*') .
for folder in $(seq 200); do
  mkdir data/$folder && head -c 750000 /dev/urandom | base64 | split -b 10240 - data/$folder/
done
tar -c . | gzip -1 > ../image.tar.gz
]]

---@param bench Bench
local function unpacking(bench)
  local ours, theirs = bench.compare(3, {
    bench.command { bench.program, "image", "pull", "tar:image.tar.gz" },
    bench.command { "sh", "-c", "mkdir copy && tar -xf image.tar.gz -C copy && sync -f copy" },
  }, function()
    bench.output { "sh", "-c", '"$0" gc && rm -rf copy && sync -f .', bench.program }
  end)
  bench.report {
    work = "Unpacking a 200 MB image of 20,000 files",
    ours = ours,
    peer = "tar and sync",
    theirs = theirs,
  }
end

---@param bench Bench
local function starting(bench)
  local image, program = { "--image", "tar:image.tar.gz" }, { "--", "/bin/true" }
  local run, session = { bench.program, "run" }, { bench.program, "run", "-s", "new" }
  local function settle()
    bench.output { bench.program, "rm", "-s", "new" }
    moonbox.sleep(2)
  end
  bench.command(run, image, program)()
  local emptySession, imageSession, empty, throwaway, mounted, overlaid = bench.compare(60, {
    bench.command(session, program),
    bench.command(session, image, program),
    bench.command(run, program),
    bench.command(run, image, program),
    bench.command(run, { "--mount", "root/data:/data" }, program),
    bench.command(run, { "--mount", "root/data:/data:overlay" }, program),
  }, settle)
  for _, row in ipairs {
    { work = "A new session from a 200 MB image", ours = imageSession, theirs = emptySession, atMost = 2 },
    { work = "A throwaway from that image", ours = throwaway, theirs = empty, atMost = 2 },
    { work = "A throwaway with an `ro` mount of 20,000 files", ours = mounted, theirs = empty },
    { work = "The same as an `overlay`", ours = overlaid, theirs = empty },
  } do
    row.peer = "empty"
    bench.report(row)
  end
end

---@param bench Bench
return function(bench)
  bench.output { "sh", "-ec", BUILD }
  unpacking(bench)
  starting(bench)
  bench.output { "sh", "-c", '"$0" rm -s new && "$0" gc && rm -rf root copy image.tar.gz', bench.program }
end
