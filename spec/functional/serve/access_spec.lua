local harness = require "spec.support.harness"
local moonbox = require "moonbox"
local serve = require "spec.support.serve"

describe("serve's keys and tokens", function()
  local server

  lazy_setup(function()
    server = serve.start()
  end)

  lazy_teardown(function()
    server:stop()
  end)

  it("listens on loopback, and does not print a key that it was given", function()
    assert.matches("^http://127%.0%.0%.1:", server.url)
    assert.is_nil(server.said:find(serve.KEY, 1, true))
  end)

  it("wants a credential on every route but /health", function()
    local box, other = server:create(), server:create()
    for _, route in ipairs(require("moonbox.serve.routes").all) do
      local method, path = route[1]:gsub("{%a+}", box.id):match "(%u+) (.*)"
      for _, headers in ipairs {
        { ["X-API-Key"] = false },
        { ["X-API-Key"] = serve.KEY .. "0" },
        { ["X-API-Key"] = box.token, ["E2b-Sandbox-Id"] = box.id },
        { ["X-API-Key"] = false, ["E2b-Sandbox-Id"] = box.id, ["X-Access-Token"] = other.token },
      } do
        if route[2].connect == "stream" then
          local _, body = server:call(method, path, serve.envelope {}, headers)
          assert.matches('"code":"unauthenticated"', body, 1, true)
        else
          assert.equal(path == "/health", server:call(method, path, nil, headers) ~= 401, route[1])
        end
      end
    end
    assert.equal(200, (server:call("GET", box.path)))
    assert.equal("ok\n", box:run("echo ok").stdout)
  end)

  it("takes the key as a bearer token too", function()
    local headers = { ["X-API-Key"] = false, Authorization = "Bearer " .. serve.KEY }
    assert.equal(200, (server:call("GET", "/metrics", nil, headers)))
  end)

  it("finds a sandbox by its token alone, as older SDKs need", function()
    local box, other = server:create(), server:create()
    box:run "echo mine >g"
    local function call(path, token)
      return server:call("GET", path, nil, { ["X-API-Key"] = false, ["X-Access-Token"] = token })
    end
    assert.equal("mine\n", (select(2, call("/files?path=g", box.token))))
    assert.equal(404, (call("/files?path=g", other.token)))
    assert.equal(502, (call("/files?path=g", box.token .. "0")))
    assert.equal(204, (call("/health", box.token)))
    server:ok("DELETE", box.path)
    assert.equal(502, (call("/health", box.token)))
  end)

  it("signs as E2B does, and lets no header change the user of a signed URL", function()
    local sha256 = require("moonbox.extension.server").sha256Base64
    assert.equal("D7EuapTp7Fu54iPEfHI0g8WvWYMaq81nyeOaBORcYnc", sha256 "g:read::tok")
    local box = server:create()
    box:run "echo mine >g"
    local signature = sha256("g:read::" .. box.token):gsub("%+", "%%2B")
    local headers = { ["X-API-Key"] = false, Authorization = "Basic cm9vdDo=" }
    assert.equal("mine\n", server:ok("GET", "/files?path=g&signature=v1_" .. signature, nil, headers))
  end)

  it("keeps the key out of sandboxes", function()
    for _, provider in ipairs { "native", "local" } do
      local env = { MOONBOX_API_KEY = serve.KEY, MOONBOX_ALLOW_UNENFORCED_EGRESS = "1" }
      local other <close> = serve.start { "--provider", provider, "--ready", "0", env = env }
      local seen = other:create({ envVars = { GIVEN = "yes" } }):run("env").stdout
      assert.matches("GIVEN=yes", seen)
      assert.is_nil(seen:find(serve.KEY, 1, true))
    end
  end)

  it("makes a key where it is given none, and keeps it private and the same", function()
    local own <close> = serve.start { "--ready", "0", env = {} }
    local key = own.key
    assert.not_equal(serve.KEY, key)
    own:restart()
    assert.equal(key, own.key)
    assert.equal(200, (own:call("GET", "/v2/sandboxes")))
    local file = ("%s/servers/%s/key.json"):format(os.getenv "MOONBOX_HOME", own.name)
    assert.equal(tonumber("600", 8), moonbox.fs.stat(file).mode)
  end)

  it("hides one server's sandboxes from another, and refuses a second of one name", function()
    local box = server:create()
    local other <close> = serve.start { "--ready", "0" }
    assert.equal(404, (other:call("GET", box.path)))
    assert.equal(200, (server:call("GET", box.path)))
    local twin = harness.cli { "serve", "--listen", "0", "--name", server.name }
    assert.equal(1, twin.exitCode)
    assert.matches("another %-%-name", twin.stderr)
  end)

  it("explains a bad command line", function()
    for complaint, arguments in pairs {
      ["is not HOST:PORT"] = { "--listen", "70000" },
      ["is not NAME=FILE"] = { "--template", "file.lua" },
      ["there is no file"] = { "--template", "a=missing.lua" },
      ["whole number"] = { "--ready", "-1" },
      ["Address already in use"] = { "--listen", server.port },
    } do
      local result = harness.cli { "serve", table.unpack(arguments) }
      assert.not_equal(0, result.exitCode)
      assert.matches(complaint, result.stderr)
    end
  end)
end)
