-- A plugin in the connect form: each connection starts a guest on a pair of pipes.
local moonbox = require "moonbox"

moonbox.registerProvider("piped", function(ctx)
  local function folder(id)
    return ctx.directory .. "/" .. id .. "/files"
  end
  local function find(id)
    return moonbox.fs.stat(folder(id))
      and {
        workingDirectory = folder(id),
        connect = function()
          return moonbox.process.spawn {
            argv = { moonbox.guestPath, "--jobs=" .. moonbox.fs.realPath(folder(id) .. "/../jobs") },
          }
        end,
      }
  end
  return {
    capabilities = { edgeEgressEnforcement = false },
    find = find,
    get = function(id)
      moonbox.fs.makeDir(folder(id))
      moonbox.fs.makeDir(folder(id) .. "/../jobs")
      return find(id)
    end,
    destroy = function(id)
      moonbox.fs.removePath(folder(id), { recursive = true, force = true })
    end,
  }
end)
