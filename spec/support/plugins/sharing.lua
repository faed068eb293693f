-- A plugin whose sandboxes and records lie in the folder `store`, which stands for a service that
-- several machines reach.
local moonbox = require "moonbox"
local state = require "moonbox.state"

moonbox.registerProvider("sharing", function(ctx)
  local store = ctx.options.store or ctx.env.SHARING_STORE
  local function find(id)
    local files = store .. "/" .. id
    return moonbox.fs.stat(files)
      and {
        workingDirectory = files,
        connect = function()
          return moonbox.process.spawn { argv = { moonbox.guestPath } }
        end,
      }
  end
  local function load(id)
    local stored = state.read(store .. "/" .. id .. ".json") or {}
    return stored.record, stored.version
  end
  return {
    capabilities = { edgeEgressEnforcement = false },
    options = { store = "string" },
    records = {
      load = load,
      save = function(id, record, version)
        local _ <close> = state.lock(store)
        if select(2, load(id)) == version then
          version = require("moonbox.core.system").randomHex(8)
          state.write(store .. "/" .. id .. ".json", { record = record, version = version })
          return version
        end
      end,
    },
    find = find,
    get = function(id)
      moonbox.fs.makeDir(store .. "/" .. id)
      return find(id)
    end,
    destroy = function(id)
      if store then
        moonbox.fs.removePath(store .. "/" .. id, { recursive = true, force = true })
        moonbox.fs.removePath(store .. "/" .. id .. ".json", { force = true })
      end
    end,
  }
end)
