-- How to start each hosted provider's stand-in. Besides what hosted.start takes, a vendor has:
--   key         the credential, which may show nowhere
--   keyVariable the variable that holds it
--   routes      faults' `match` and `body` for the requests that create, look for and remove a sandbox,
--               that start a user's command, that carry its output (`cutAt` is where to cut that), and
--               that go into a sandbox at all
--   checkedRoot the path under which its OpenAPI file applies, if not the root
--   resumes     true where a command's output is whole after a broken connection
local hosted = require "spec.support.hosted.stand_in"
local harness = require "spec.support.harness"

local vendors = {}

function vendors.blaxel()
  local key = "bl_stand_in_key_0123"
  return hosted.start {
    provider = "blaxel",
    key = key,
    keyVariable = "BL_API_KEY",
    env = function(url)
      return { BL_API_URL = url .. "/v0", BL_RUN_URL = url, BL_WORKSPACE = "team", BL_API_KEY = key }
    end,
    routes = {
      create = { match = "^POST /v0/sandboxes$" },
      lookup = { match = "^GET /v0/sandboxes/" },
      remove = { match = "^DELETE /v0/sandboxes/" },
      command = { match = "^POST .*/process$", body = '"MOONBOX_COMMAND":' },
      output = { match = "^POST .*/process$", body = "_state=running", cutAt = "" },
      anyInside = { match = " /sbx/" },
    },
    resumes = true,
    checkedRoot = "/sbx/any",
  }
end

function vendors.e2bEnv(url, key)
  return { E2B_API_URL = url, E2B_SANDBOX_URL = url, E2B_DOMAIN = "localhost", E2B_API_KEY = key }
end

-- A server that narrows its sandboxes' network to whatever is asked. Nothing in them uses it.
function vendors.serveForE2b()
  local file = harness.definition '{ backend = moonbox.backend("native", { networkPolicy = "allow-all" }) }'
  return require("spec.support.serve").start { "-f", file, "--ready", "0" }
end

function vendors.e2b()
  local server = vendors.serveForE2b()
  local standIn = hosted.start {
    provider = "e2b",
    arguments = { server.url, server.key },
    key = server.key,
    keyVariable = "E2B_API_KEY",
    env = function(url)
      return vendors.e2bEnv(url, server.key)
    end,
    routes = {
      create = { match = "^POST /v2/sandboxes$" },
      lookup = { match = "^GET (/v2)?/sandboxes" },
      remove = { match = "^DELETE /sandboxes/" },
      command = { match = "/Start$" },
      output = { match = "/Start$", cutAt = '"stdout"' },
      anyInside = { match = "/Start$|/files$" },
    },
  }
  local stop = standIn.stop
  function standIn:stop()
    local _ <close> = server
    stop(self)
  end
  standIn.server = server
  return standIn
end

return vendors
