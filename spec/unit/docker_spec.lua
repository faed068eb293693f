-- What a real engine cannot show in a box.
local checks = require "spec.support.checks"
local harness = require "spec.support.harness"
local moonbox = require "moonbox"

local function part(name)
  return require("moonbox.providers.docker." .. name)
end

describe("docker", function()
  it("unwraps the engine's output however it is cut", function()
    math.randomseed(11)
    for _ = 1, 200 do
      local wire, wanted = "", { "", "" }
      for _ = 1, math.random(0, 6) do
        local stream, bytes = math.random(2), string.char(math.random(0, 255)):rep(math.random(0, 20))
        wire, wanted[stream] = wire .. (">Bxxxs4"):pack(stream, bytes), wanted[stream] .. bytes
      end
      local output, stdout = part("exec").output(), ""
      while wire ~= "" do
        local size = math.random(30)
        stdout, wire = stdout .. output:unwrap(wire:sub(1, size)), wire:sub(size + 1)
      end
      assert.same(wanted, { stdout, output.said })
    end
  end)

  it("finds the engine as the docker command does", function()
    local key = require("moonbox.core.system").sha256 "mine"
    local folder = harness.folder {
      ["docker/config.json"] = '\xEF\xBB\xBF{ "currentContext": "mine" }\r\n',
      ["docker/contexts/meta/" .. key .. "/meta.json"] = '{ "Endpoints": { "docker": { "Host": "unix:///c.sock" } } }',
      ["run/docker.sock"] = "",
    }
    local function found(variables)
      local script =
        'local e = require("moonbox.providers.docker.endpoint").find(); io.write(e.transport.unixSocket or e.url)'
      variables.DOCKER_HOST = variables.DOCKER_HOST or ""
      local result = harness.cli({ "script", harness.folder { s = script } .. "/s" }, { env = variables })
      return result.stdout .. result.stderr
    end
    assert.equal("/c.sock", found { DOCKER_CONFIG = folder .. "/docker" })
    assert.equal("/h.sock", found { DOCKER_CONFIG = folder .. "/docker", DOCKER_HOST = "unix:///h.sock" })
    assert.equal(folder .. "/run/docker.sock", found { XDG_RUNTIME_DIR = folder .. "/run" })
    assert.equal("http://a.test:2375", found { DOCKER_HOST = "tcp://a.test/" })
    assert.equal("https://[::1]:9", found { DOCKER_HOST = "tcp://[::1]:9", DOCKER_TLS_VERIFY = "1" })
    checks.contains(found { DOCKER_HOST = "ssh://a.test" }, "ssh -L")
    checks.contains(found { DOCKER_CONTEXT = "other" }, 'no Docker context "other"')
  end)

  it("says what to do where no engine listens", function()
    local provider = moonbox.defineSandbox({ backend = "docker" }).provider
    checks.contains(tostring(harness.failure(provider.doctor)), "no-engine", "set DOCKER_HOST")
  end)

  it("asks for a limit on memory that swap does not lift", function()
    local options = moonbox.defineSandbox({ backend = moonbox.backend("docker", { memory = 64 }) }).options
    local plan = part "plan"
    local made = plan.make({ endpoint = {} }, "id", { options = options }, plan.factsOf({}, "image"), {})
    assert.same({ 64 << 20, 64 << 20 }, { made.HostConfig.Memory, made.HostConfig.MemorySwap })
  end)

  it("waits out a container that Podman finds ending, but no other failure to remove one", function()
    local engine = part("engine").new(part("endpoint").find())
    local failure = { status = 500, message = "sending SIGKILL: container state improper: stopped" }
    function engine.call()
      return nil, failure
    end
    assert.is_false(engine:remove "/containers/id")
    failure.message = "device or resource busy"
    assert.equal(failure, select(2, pcall(engine.remove, engine, "/containers/id")))
  end)

  it("refuses an engine of another architecture", function()
    local version = { Os = "linux", Arch = require("moonbox.extension.archive").architecture, Version = "1" }
    local engine = { endpoint = { host = "there" } }
    function engine.call()
      return version
    end
    assert.equal("Docker 1 at there", part("guest").examine(engine))
    version.Arch = "s390x"
    checks.contains(harness.failure(part("guest").examine, engine).message, "linux/s390x")
  end)
end)
