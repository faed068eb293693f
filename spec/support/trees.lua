-- What the specs of snapshots and templates share.
local assert = require "luassert"
local fs = require "moonbox.core.fs"
local harness = require "spec.support.harness"
local moonbox = require "moonbox"

local trees = {}

trees.PROVIDERS = { "native", "local" }

-- A definition in a scope of its own.
function trees.define(provider, fields, options)
  fields, options = fields or {}, options or {}
  options.networkPolicy = provider == "local" and "allow-all" or options.networkPolicy
  fields.name, fields.backend = fields.name or harness.unique "scope", moonbox.backend(provider, options)
  return moonbox.defineSandbox(fields)
end

-- The stdout of a command that must succeed.
function trees.sh(sandbox, command, user)
  local result = sandbox:run { command = "set -e; " .. command, user = user }
  assert.equal(0, result.exitCode, result.stderr)
  return result.stdout
end

function trees.onHost(folder, command)
  local result = moonbox.process.run { argv = { "bash", "-ec", command }, cwd = folder }
  assert.equal(0, result.exitCode, result.stderr)
  return result.stdout
end

-- Prints all that a copy of the current folder has to keep.
trees.DESCRIBE = [[
  find . -printf '%p %y %m %U:%G %T@ %l' \( -type d -printf '\n' -o -printf ' %n %s\n' \) | LC_ALL=C sort
  find . -type f -size -1000 -readable -exec md5sum {} + | LC_ALL=C sort]]

function trees.stored(provider, name)
  return require("moonbox.paths").home() .. "/sandboxes/" .. provider .. "/" .. name
end

function trees.names(folder)
  local names = fs.list(folder) or {}
  table.sort(names)
  return names
end

-- Changes as "A path" and the like, with paths that start at the working directory.
function trees.lines(sandbox, changes)
  local lines, prefix = {}, sandbox.workingDirectory .. "/"
  for index, change in ipairs(changes) do
    local path = change.path:sub(1, #prefix) == prefix and change.path:sub(#prefix + 1) or change.path
    lines[index] = change.change:sub(1, 1):upper() .. " " .. path
  end
  return lines
end

return trees
