---`echo hi` in a new sandbox of each kind, timed as a whole process. runc and Docker need a box, and root.
local moonbox = require "moonbox"

local PACKAGES = { ["just-bash"] = "3.6.0", ["@anthropic-ai/sandbox-runtime"] = "0.0.84" }
local echo = { "/bin/echo", "hi" }

---@param bench Bench
---@return string[] # Runs the host's /usr, read-only, with runc's default namespaces.
local function runc(bench)
  moonbox.fs.makeDir "bundle/rootfs/usr"
  bench.output { "sh", "-c", "cd bundle; ln -s usr/bin usr/lib usr/lib64 rootfs; runc spec" }
  local config = moonbox.json.decode(assert(moonbox.fs.readFile "bundle/config.json"))
  config.process.terminal, config.process.args, config.process.rlimits = false, echo, nil
  table.insert(config.mounts, { destination = "/usr", source = "/usr", options = { "rbind", "ro" } })
  moonbox.fs.writeFile("bundle/config.json", moonbox.json.encode(config))
  return { "runc", "run", "--bundle", "bundle", "peer" }
end

---@param bench Bench
---@param provider string
---@param peers table<string, string[]>
local function race(bench, provider, peers)
  local image = provider == "docker" and { "--image", "sandbox:test" } or {}
  for name, argv in pairs(peers) do
    local ours, theirs = bench.compare(20, {
      bench.command({ bench.program, "run", "--provider", provider }, image, { "--" }, echo),
      bench.command(argv),
    }, function()
      moonbox.sleep(20) -- the last one's teardown must not count
    end)
    bench.report { work = ("throwaway, `%s`"):format(provider), ours = ours, peer = name, theirs = theirs }
  end
end

---@param bench Bench
return function(bench)
  if moonbox.fs.stat "/run/box" then -- whose /proc is masked, so that `native` cannot run
    return race(bench, "docker", {
      runc = runc(bench),
      ["`docker run`"] = {
        "/usr/bin/docker",
        "run",
        "--rm",
        "--network=none",
        "sandbox:test",
        table.unpack(echo),
      },
    })
  end
  local npm = dofile(bench.root .. "/spec/support/npm.lua")
  local node, programs = npm.bin() .. "/node", npm.install(PACKAGES) .. "/node_modules/.bin/"
  moonbox.fs.makeDir "empty"
  race(
    bench,
    "virtual",
    { ["just-bash"] = { node, programs .. "just-bash", "--root", "empty", "-c", "echo hi" } }
  )
  race(bench, "native", { ["sandbox-runtime"] = { node, programs .. "srt", table.unpack(echo) } })
  bench.inBox("docker", "peers")
end
