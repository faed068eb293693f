-- Node and npm packages for specs and benchmarks. Both are installed on first use, into a
-- cache outside the checkout.
local fs = require "moonbox.core.fs"
local moonbox = require "moonbox"
local state = require "moonbox.state"
local system = require "moonbox.core.system"

local npm = {}

local NODE_VERSION = "24.16.0" -- eve needs 24, which no supported distribution has
local SYSTEM_ROOTS = "/etc/ssl/certs/ca-certificates.crt" -- Node itself trusts only its own list
local INSTALL_TIMEOUT_MS = 600000

local user = system.ids()
local cache = ("/var/tmp/moonbox-clients-%d"):format(user)

function npm.mustRun(command)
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
function npm.bin()
  return cached("node-" .. NODE_VERSION, function(folder)
    npm.mustRun {
      argv = { "micromamba", "create", "-qy", "-p", folder, "-c", "conda-forge", "nodejs=" .. NODE_VERSION },
      env = { MAMBA_ROOT_PREFIX = cache .. "/mamba" },
    }
  end) .. "/bin"
end

-- A folder whose node_modules has `packages`, a table of exact versions by name.
function npm.install(packages)
  local bin = npm.bin()
  local path = bin .. ":" .. os.getenv "PATH"
  local manifest = moonbox.json.encode { private = true, type = "module", dependencies = packages }
  return cached("npm-" .. system.sha256(manifest):sub(1, 16), function(folder)
    moonbox.fs.writeFile(folder .. "/package.json", manifest)
    npm.mustRun {
      argv = { bin .. "/npm", "install", "--no-package-lock", "--ignore-scripts", "--no-audit", "--no-fund" },
      cwd = folder,
      env = { PATH = path, NODE_EXTRA_CA_CERTS = SYSTEM_ROOTS, npm_config_fetch_retries = "1" },
    }
  end)
end

return npm
