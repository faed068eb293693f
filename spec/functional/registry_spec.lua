-- Needs the static guest.
local harness = require "spec.support.harness"
local images = require "spec.support.images"
local moonbox = require "moonbox"
local server = require "moonbox.extension.server"
local tasks = require "moonbox.tasks"

local BASIC = "dXNlcjpzZWNyZXQ=" -- user:secret

-- A registry on loopback with the image "app". `intercept` answers a request by returning true.
local function mock(intercept)
  local registry = { blobs = {}, paths = {} }
  registry.layer = images.tar { { "name", harness.unique "layer" } }
  local manifest = images.manifest(registry.blobs, { images.base(), registry.layer })
  registry.top = images.add(registry.blobs, manifest).digest
  local listener = server.listen("127.0.0.1", "0", 16, 30)
  registry.host = "127.0.0.1:" .. listener:port()
  registry.image = registry.host .. "/app"
  local serving = tasks.spawn(function()
    for request in listener.accept, listener do
      local exchange <close> = request.exchange
      local name = request.path:match "[^/]*$"
      local body = registry.blobs[name == "latest" and registry.top or name]
      table.insert(registry.paths, request.path)
      if request.path == "/v2/" or not (intercept and intercept(request, registry, body)) then
        exchange:respond(body and 200 or 404, {}, body or '{"errors":[{"message":"manifest unknown"}]}')
      end
    end
  end)
  return setmetatable(registry, {
    __close = function()
      listener:close()
      serving:join()
    end,
  })
end

local function pull(image, dockerConfig, env)
  env = env or {}
  env.DOCKER_CONFIG = harness.folder { ["config.json"] = dockerConfig and moonbox.json.encode(dockerConfig) }
  return harness.cli({ "image", "pull", image }, { env = env })
end

local function assertPulls(...)
  local result = pull(...)
  assert.equal(0, result.exitCode, result.stderr)
end

local function challenge(request, text)
  request.exchange:respond(401, { ["www-authenticate"] = text }, "{}")
  return true
end

local function isLayer(request, registry)
  return request.path:find(images.digest(registry.layer), 1, true)
end

describe("a pull", function()
  it("picks this machine's platform, reads gzip and zstd, and happens once", function()
    local registry <close> = mock()
    local function entry(name, architecture, variant)
      local layers = { images.base(), images.tar { { "a", name } }, images.tar { { "b", name } } }
      local descriptor = images.add(
        registry.blobs,
        images.manifest(registry.blobs, layers, nil, { [2] = "gzip", [3] = "zstd" })
      )
      descriptor.platform = { os = "linux", architecture = architecture, variant = variant }
      return descriptor
    end
    local entries =
      { entry("s", "s390x"), entry("v", images.architecture, "v9"), entry("ours", images.architecture) }
    registry.top = images.add(registry.blobs, { manifests = entries }).digest
    local first = harness.cli { "run", "--image", registry.image, "-c", "cat /a /b" }
    assert.equal("oursours", first.stdout, first.stderr)
    assert.matches("pulling 127.0.0.1:%d+/app:latest", first.stderr)
    registry.paths = {}
    assert.equal("ours", harness.ok { "run", "--image", registry.image .. ":latest", "-c", "cat /a" })
    assert.same({}, registry.paths)
    registry.top = entries[2].digest
    assertPulls(registry.image)
    assert.equal("v", harness.ok { "run", "--image", registry.image, "-c", "cat /a" })
    assert.not_matches(images.digest(images.base()), table.concat(registry.paths))
  end)

  it("shows a bar on a terminal", function()
    local registry <close> = mock()
    local command = ("%s image pull %s"):format(harness.program, registry.image)
    assert.matches(
      "%[#+%] 100%%",
      moonbox.process.run({ argv = { "script", "-qec", command, "/dev/null" } }).stdout
    )
  end)

  it("logs in with a password from Docker's configuration or its helper", function()
    local registry <close> = mock(function(request)
      return request.headers.authorization ~= "Basic " .. BASIC and challenge(request, 'Basic realm="r"')
    end)
    assert.matches("answered 401.*docker login", pull(registry.image).stderr)
    assert.equal(1, pull(registry.image, { auths = { ["other.test"] = { auth = BASIC } } }).exitCode)
    assertPulls(registry.image, { auths = { ["http://" .. registry.host .. "/v2/"] = { auth = BASIC } } })
    assertPulls(registry.image, { auths = { [registry.host] = { username = "user", password = "secret" } } })
    local folder = harness.folder()
    local helper = ('#!/bin/sh\n[ "$(cat)" = %s ] && echo \'{"Username":"user","Secret":"secret"}\'\n'):format(
      registry.host
    )
    moonbox.fs.writeFile(folder .. "/docker-credential-mock", helper, { mode = tonumber("755", 8) })
    assertPulls(registry.image, { credsStore = "mock" }, { PATH = folder .. ":" .. os.getenv "PATH" })
  end)

  it("gets a token, gets another when that expires, and keeps both from other hosts", function()
    local heard, issued, valid = {}, 0, nil
    local storage <close> = mock(function(request)
      heard[#heard + 1] = request.headers.authorization or "none"
    end)
    local registry <close> = mock(function(request, registry, body)
      if request.path == "/token" then
        local form = request.method == "POST" and request.exchange:read() or ""
        local known = form:find "refresh_token=refresh&"
          or request.headers.authorization == "Basic " .. BASIC
            and request.query.scope == "repository:app:pull"
            and request.query.service == "a,b"
        issued = issued + 1
        valid = "Bearer t" .. issued
        request.exchange:respond(known and 200 or 401, {}, ('{"access_token":"t%d"}'):format(issued))
        return true
      elseif not valid or request.headers.authorization ~= valid then
        return challenge(request, ('Bearer realm="http://%s/token",service="a,b"'):format(registry.host))
      elseif isLayer(request, registry) then
        storage.blobs.blob = body
        request.exchange:respond(307, { location = "http://" .. storage.host .. "/blob" })
        return true
      end
      valid = not request.path:find "manifests" and valid or nil
    end)
    assertPulls(registry.image, { auths = { [registry.host] = { auth = BASIC } } })
    assert.same({ 2, { "none" } }, { issued, heard })
    assertPulls(registry.image, { auths = { [registry.host] = { identitytoken = "refresh" } } })
    assert.matches("answered 401", pull(registry.image).stderr)
  end)

  it("tries again after a refusal that may pass, and goes on after a cut", function()
    for _, honoursRange in ipairs { true, false } do
      local statuses, ranges = { 503, 429 }, {}
      local registry <close> = mock(function(request, registry, body)
        local exchange = request.exchange
        if statuses[1] then
          exchange:respond(table.remove(statuses), { ["retry-after"] = "0" })
          return true
        elseif isLayer(request, registry) then
          ranges[#ranges + 1] = request.headers.range or "all"
          if #ranges == 1 then
            exchange:respond(200, {}, body:sub(1, 700))
          else
            exchange:respond(honoursRange and 206 or 200, {}, body:sub(honoursRange and 701 or 1))
          end
          return true
        end
      end)
      assertPulls(registry.image)
      assert.same({ "all", "bytes=700-" }, ranges)
    end
  end)

  it("refuses what does not match its digest or size, and an unknown tag", function()
    local registry <close> = mock()
    local digest, top = images.digest(registry.layer), registry.blobs[registry.top]
    registry.blobs[digest] = registry.layer:gsub("layer", "LAYER")
    assert.matches("should have the digest " .. digest, pull(registry.image).stderr)
    registry.blobs[digest] = registry.layer .. "more"
    assert.matches("larger than its manifest says", pull(registry.image).stderr)
    registry.blobs[digest], registry.blobs[registry.top] = registry.layer, top .. " "
    assert.matches("should have the digest", pull(registry.image .. "@" .. registry.top).stderr)
    assert.matches("404: manifest unknown", pull(registry.image .. ":none").stderr)
    registry.blobs[registry.top] = top
    assertPulls(registry.image .. "@" .. registry.top)
  end)
end)

describe("an image's name", function()
  local parse = require("moonbox.images.reference").parse

  it("is completed as Docker completes it", function()
    local digest = images.digest ""
    for written, full in pairs {
      debian = "docker.io/library/debian:latest",
      ["team/tool:1.2_a"] = "docker.io/team/tool:1.2_a",
      ["index.docker.io/debian:12"] = "docker.io/library/debian:12",
      ["localhost/a/b/c"] = "localhost/a/b/c:latest",
      ["[::1]:5000/a"] = "[::1]:5000/a:latest",
      ["Registry.Test:5000/a:1@" .. digest] = "registry.test:5000/a@" .. digest,
    } do
      assert.equal(full, parse(written).full)
    end
  end)

  it("cannot carry anything else into a URL", function()
    for _, written in ipairs {
      "a/../b",
      "a?b",
      "a:b#c",
      "u@a.test/b",
      "a.test?/b",
      "a@sha256:0",
      "a//b",
      "https://a.test/b",
      "a b",
    } do
      assert.equal("invalid_options", harness.failure(parse, written).code, written)
    end
  end)
end)
