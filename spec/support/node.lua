-- Node and npm packages for the specs in spec/clients. Both are installed on first use, into a
-- cache outside the checkout.
local fs = require "moonbox.core.fs"
local harness = require "spec.support.harness"
local moonbox = require "moonbox"
local state = require "moonbox.state"
local system = require "moonbox.core.system"

local node = {}

local NODE_VERSION = "24.16.0" -- eve needs 24, which no supported distribution has
local SYSTEM_ROOTS = "/etc/ssl/certs/ca-certificates.crt" -- Node itself trusts only its own list
local INSTALL_TIMEOUT_MS = 600000

local user = system.ids()
local cache = ("/var/tmp/moonbox-clients-%d"):format(user)

local function mustRun(command)
  command.timeoutMs = command.timeoutMs or INSTALL_TIMEOUT_MS
  local result = moonbox.process.run(command)
  local ending = result.timedOut and "timed out" or "failed"
  assert(result.exitCode == 0, ("%s %s:\n%s%s"):format(command.argv[1], ending, result.stdout, result.stderr))
  return result.stdout
end

-- The cache's folder `name`, which `install` fills unless an earlier run has.
local function cached(name, install)
  fs.makeDir(cache, state.PRIVATE_FOLDER)
  assert(fs.stat(cache).uid == user, cache .. " belongs to another user")
  local folder = cache .. "/" .. name
  local _ <close> = state.lock(cache)
  if not fs.stat(folder .. "/.complete") then
    fs.remove(folder)
    install(folder)
    moonbox.fs.writeFile(folder .. "/.complete", "")
  end
  return folder
end

-- The folder that holds `node` and `npm`.
function node.bin()
  return cached("node-" .. NODE_VERSION, function(folder)
    mustRun {
      argv = { "micromamba", "create", "-qy", "-p", folder, "-c", "conda-forge", "nodejs=" .. NODE_VERSION },
      env = { MAMBA_ROOT_PREFIX = cache .. "/mamba" },
    }
  end) .. "/bin"
end

local Project = {}
Project.__index = Project

-- A new folder whose scripts can import `packages`, a table of exact versions by name.
-- `files` maps a path in that folder to the file of the checkout that is copied there.
function node.project(packages, files)
  local bin = node.bin()
  local path = bin .. ":" .. os.getenv "PATH"
  local manifest = moonbox.json.encode { private = true, type = "module", dependencies = packages }
  local installed = cached("npm-" .. system.sha256(manifest):sub(1, 16), function(folder)
    moonbox.fs.writeFile(folder .. "/package.json", manifest)
    mustRun {
      argv = { bin .. "/npm", "install", "--no-package-lock", "--ignore-scripts", "--no-audit", "--no-fund" },
      cwd = folder,
      env = { PATH = path, NODE_EXTRA_CA_CERTS = SYSTEM_ROOTS, npm_config_fetch_retries = "1" },
    }
  end)
  local folder = harness.folder { ["package.json"] = manifest }
  fs.symlink(installed .. "/node_modules", folder .. "/node_modules")
  for name, source in pairs(files or {}) do
    moonbox.fs.writeFile(folder .. "/" .. name, (assert(fs.readFile(harness.root .. "/" .. source), source)))
  end
  return setmetatable({ folder = folder, node = bin .. "/node", path = path }, Project)
end

-- Runs node in the project, with the moonbox under test on PATH. It must succeed; returns its stdout.
-- With `offline`, which needs root, it has a network of its own with nothing but loopback.
function Project:run(arguments, options)
  options = options or {}
  local env = { PATH = harness.program:match "^(.*)/" .. ":" .. self.path }
  for name, value in pairs(options.env or {}) do
    env[name] = value
  end
  local argv = options.offline and { "unshare", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh" }
    or {}
  argv[#argv + 1] = self.node
  return mustRun {
    argv = table.move(arguments, 1, #arguments, #argv + 1, argv),
    cwd = self.folder,
    env = env,
    timeoutMs = options.timeoutMs or 120000,
  }
end

return node
