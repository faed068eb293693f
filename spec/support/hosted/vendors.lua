-- How to start each hosted provider's stand-in. Besides what hosted.start takes, a vendor has:
--   key         the credential, which may show nowhere
--   keyVariable the variable that holds it
--   routes      faults' `match` and `body` for the requests that create, look for and remove a sandbox,
--               that start a user's command, that carry its output (`cutAt` is where to cut that), and
--               that go into a sandbox at all
--   checkedRoot the path under which its OpenAPI file applies, if not the root
--   resumes     true where a command's output is whole after a broken connection
--   recovers    true where that holds for the one answer of a small command too
--   clear       removes all sandboxes, for a provider that finds only its own machine's
local hosted = require "spec.support.hosted.stand_in"
local harness = require "spec.support.harness"
local moonbox = require "moonbox"
local tables = require "moonbox.tables"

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
    recovers = true,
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

-- `changes(server)` gives replacements for fields of the vendor.
function vendors.e2b(changes)
  local server = vendors.serveForE2b()
  local vendor = {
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
  local standIn = hosted.start(tables.copy(vendor, changes and changes(server)))
  local stop = standIn.stop
  function standIn:stop()
    local _ <close> = server
    stop(self)
  end
  standIn.server = server
  return standIn
end

function vendors.daytona()
  local key = "dtn_stand_in_key_0123"
  return hosted.start {
    provider = "daytona",
    key = key,
    keyVariable = "DAYTONA_API_KEY",
    env = function(url)
      return { DAYTONA_API_URL = url .. "/api", DAYTONA_API_KEY = key, DAYTONA_JWT_TOKEN = "" }
    end,
    routes = {
      create = { match = "^POST /api/sandbox$" },
      lookup = { match = "^GET /api/sandbox/" },
      remove = { match = "^DELETE /api/sandbox/" },
      command = { match = "/process/execute$", body = '"MOONBOX_COMMAND":' },
      output = { match = "/process/execute$", body = "_state=running", cutAt = "" },
      anyInside = { match = " /toolbox/" },
    },
    resumes = true,
    checkedRoot = "/api",
  }
end

function vendors.cloudflare()
  local key = "bridge_stand_in_key_0123"
  return hosted.start {
    provider = "cloudflare",
    key = key,
    keyVariable = "CLOUDFLARE_SANDBOX_API_KEY",
    options = { networkPolicy = "allow-all" },
    env = function(url)
      return {
        CLOUDFLARE_SANDBOX_WORKER_URL = url,
        CLOUDFLARE_SANDBOX_API_KEY = key,
        SANDBOX_API_KEY = "",
        MOONBOX_ALLOW_UNENFORCED_EGRESS = "1",
      }
    end,
    routes = {
      create = { match = "/running$" }, -- it starts the container
      lookup = { match = "/exec$" },
      remove = { match = "^DELETE " },
      command = { match = "/exec$", body = "MOONBOX_COMMAND=" },
      output = { match = "/exec$", body = "_state=running", cutAt = "event: stdout" },
      anyInside = { match = "/exec$" },
    },
    resumes = true,
    clear = function(standIn)
      moonbox.http.request { method = "POST", url = standIn.url .. "/sleep" }
    end,
  }
end

-- The package @computesdk/e2b, on the stand-in for E2B.
function vendors.computesdk()
  local npm = require "spec.support.npm"
  local packages = npm.install(require("spec.support.hosted.sdks").packages.computesdk)
  local compiled = harness.folder() -- Node is started many times
  return vendors.e2b(function(server)
    return {
      provider = "computesdk",
      standsFor = "e2b",
      options = { networkPolicy = "allow-all" },
      env = function(url)
        return tables.copy(vendors.e2bEnv(url, server.key), {
          MOONBOX_COMPUTESDK_PROVIDER = "e2b",
          MOONBOX_ALLOW_UNENFORCED_EGRESS = "1",
          NODE_PATH = packages .. "/node_modules",
          NODE_COMPILE_CACHE = compiled,
          NODE_OPTIONS = ("--import=%s/spec/clients/hosted/loopback.mjs"):format(harness.root),
          PATH = npm.bin() .. ":" .. os.getenv "PATH",
        })
      end,
      clear = function(standIn)
        for _, sandbox in ipairs(standIn:report().sandboxes) do
          server:ok("DELETE", "/sandboxes/" .. sandbox.sandboxID)
        end
      end,
    }
  end)
end

return vendors
