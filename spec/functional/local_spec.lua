local checks = require "spec.support.checks"
local harness = require "spec.support.harness"
local moonbox = require "moonbox"

local function define(options)
  return harness.definition(
    ('{ backend = moonbox.backend("local", { networkPolicy = "allow-all", %s }) }'):format(options)
  )
end

describe("the local provider", function()
  it("keeps one folder per id, under a directory that is relative to the definition", function()
    local file = define 'directory = "boxes/here", ports = { 8080 }'
    local sandbox = moonbox.load(file):create { id = "mine" }
    local folder = file:match "(.*)/" .. "/boxes/here/mine"
    assert.equal(folder .. "/workspace", sandbox.workingDirectory)
    sandbox:run "mkdir sub; echo hi > sub/f"
    assert.equal("hi\n", moonbox.fs.readFile(folder .. "/workspace/sub/f"))
    assert.equal(
      folder .. "/workspace/sub\n",
      sandbox:run({ command = "pwd", workingDirectory = "sub" }).stdout
    )
    assert.same({ 8080 }, moonbox.json.decode(moonbox.fs.readFile(folder .. "/sandbox.json")).ports)
    checks.contains(harness.ok { "ls", "-f", file }, "mine")
    harness.ok { "rm", "-f", file, "--id", "mine" }
    assert.is_nil(moonbox.fs.stat(folder))
  end)

  it("never takes a folder of the user's in its directory for a sandbox", function()
    local file = define 'directory = "."'
    local source = file:match "(.*)/" .. "/src/main.c"
    moonbox.fs.writeFile(source, "precious")
    local definition = moonbox.load(file)
    harness.failure(definition.create, definition, { id = "src" })
    harness.cli { "rm", "-f", file, "--id", "src" }
    harness.ok { "gc", "-f", file }
    assert.equal("[]\n", harness.ok { "ls", "-f", file, "--json" })
    assert.equal("precious", moonbox.fs.readFile(source))
  end)

  it("uses the host's paths", function()
    local folder = harness.folder { f = "host" }
    local sandbox <close> = moonbox.load(define ""):createScoped()
    sandbox:writeFile(folder .. "/g", sandbox:readFile(folder .. "/f"))
    assert.equal("host", moonbox.fs.readFile(folder .. "/g"))
  end)

  it("passes on each caller's environment, less secrets and credentials", function()
    local session = checks.session(
      define 'envs = { GIVEN_TOKEN = "given" }, labels = { a = tostring(moonbox.secret "NAMED") }'
    )
    local variables = { PLAIN = "first", KEYBOARD = "us" }
    for _, name in ipairs {
      "NAMED",
      "BL_API_KEY",
      "E2B_API_KEY",
      "GITHUB_TOKEN",
      "AWS_SECRET_ACCESS_KEY",
      "db_password",
    } do
      variables[name] = "hidden"
    end
    local text = "env; tr '\\0' '\\n' < /proc/$PPID/environ; true"
    local printed = harness.ok(session:arguments("run", "-c", text), { env = variables })
    checks.contains(printed, "PLAIN=first", "KEYBOARD=us", "GIVEN_TOKEN=given", "HOME=" .. os.getenv "HOME")
    checks.lacks(printed, "hidden")
    assert.equal("[]\n", session:sh 'echo "[$PLAIN]"')
  end)

  it("exposes a port to the host, and remembers it", function()
    local session = checks.session(define "")
    session:sh "echo served > page"
    local id = session:detach "exec python3 -u -m http.server --bind 127.0.0.1 0"
    local follower <close> = session:start("logs", "--follow", id)
    local port = checks.readUntil(follower, "/)"):match "port (%d+)"
    local url = session:ok("port", port):match "%S+"
    local fetch = "import sys, urllib.request as r; print(r.urlopen(sys.argv[1]).read())"
    assert.equal(
      "b'served\\n'\n",
      moonbox.process.run({ argv = { "python3", "-c", fetch, url .. "/page" } }).stdout
    )
    assert.same({ tonumber(port) }, session:json("inspect").ports)
  end)

  for _, verb in ipairs { "stop", "rm" } do
    for _, guest in ipairs { "lives", "was killed" } do
      it(
        ("ends at %s what earlier callers left, where the guest %s, and nothing else"):format(verb, guest),
        function()
          local session, neighbour = checks.session(define ""), checks.session(define "")
          local sleep, spared = checks.uniqueSleep(), checks.uniqueSleep()
          neighbour:detach(spared)
          session:detach(sleep)
          session:sh(("(setsid env -i %s >/dev/null 2>&1 &)"):format(sleep))
          checks.awaitRunning(sleep, 2)
          if guest == "was killed" then
            checks.killGuest(session:json("inspect").directory)
          end
          session:ok(verb)
          assert.same({}, checks.processesWith(sleep))
          assert.equal("running", neighbour:json("ps")[1].state)
        end
      )
    end
  end
end)
