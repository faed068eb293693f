---The `e2b` provider: sandboxes of the hosted service E2B, or of any server with its API.
local hosted = require "moonbox.hosted"
local moonbox = require "moonbox"
local schema = require "moonbox.schema"

---@type moonbox.Rule
local function idleRule(value, path)
  if value == false then
    schema.fail(
      path,
      "cannot be false on e2b",
      "E2B limits how long a sandbox runs; a paused one keeps its processes"
    )
  end
end

moonbox.registerProvider("e2b", function(context)
  local control = hosted.once(function()
    return require("moonbox.providers.e2b.control").new(context)
  end)
  return hosted.provider(context, control, {
    capabilities = {
      backgroundProcesses = true,
      edgeEgressEnforcement = true,
      images = true,
      isolation = true,
      pause = true,
      previewUrls = true,
      rawProviderHandle = true,
      snapshots = true,
      streamingExec = true,
      terminals = true,
      users = true,
    },
    options = { idleTimeoutMs = idleRule, publicPorts = "boolean" },
    fixedOptions = { "publicPorts" },
    startsFromSnapshot = true,
    deleteSnapshot = function(snapshot)
      if snapshot.data then
        local path = "/templates/" .. moonbox.http.escape(snapshot.data)
        control().client:call {
          method = "DELETE",
          path = path,
          action = "cannot delete the snapshot",
          tolerate = { 404 },
        }
      end
    end,
    checkPolicy = function(policy)
      require("moonbox.providers.e2b.network").plan(policy)
    end,
    doctor = function()
      return ("has a key for %s, and has not tried it"):format(control().client:address())
    end,
  })
end)
