-- Projects that run Node, for the specs in spec/clients.
local fs = require "moonbox.core.fs"
local harness = require "spec.support.harness"
local moonbox = require "moonbox"
local npm = require "spec.support.npm"
local tables = require "moonbox.tables"

local node = { bin = npm.bin }

local Project = {}
Project.__index = Project

-- A new folder whose scripts can import `packages`, a table of exact versions by name.
-- `files` maps a path in that folder to the file of the checkout that is copied there.
function node.project(packages, files)
  local bin = npm.bin()
  local path = bin .. ":" .. os.getenv "PATH"
  local installed = npm.install(packages)
  local folder = harness.folder { ["package.json"] = fs.readFile(installed .. "/package.json") }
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
  local env = tables.copy({ PATH = harness.program:match "^(.*)/" .. ":" .. self.path }, options.env)
  local argv = options.offline and { "unshare", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh" }
    or {}
  argv[#argv + 1] = self.node
  return npm.mustRun {
    argv = tables.append(argv, arguments),
    cwd = self.folder,
    env = env,
    timeoutMs = options.timeoutMs or 120000,
  }
end

return node
