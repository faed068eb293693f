local checks = require "spec.support.checks"
local docker = require "spec.support.docker"
local harness = require "spec.support.harness"
local images = require "spec.support.images"
local moonbox = require "moonbox"

local sh = docker.sh

-- The option for an image of the test image's files, with these lines of a Dockerfile.
local function imageWith(...)
  local name = harness.unique "derived"
  docker.cli(("import -c '%s' /run/box/rootfs.tar %s"):format(table.concat({ ... }, "' -c '"), name))
  return ("image = %q"):format(name)
end

local function refusal(options)
  local definition = docker.define(options)
  return harness.failure(definition.createScoped, definition)
end

describe("docker", function()
  it(
    "takes an image's user and variables, but runs nothing of it, and gives nobody power over the network",
    function()
      local image =
        imageWith("USER user", "ENV KIND=odd", 'ENTRYPOINT ["/bin/false"]', 'CMD ["x"]', "WORKDIR /tmp")
      local sandbox <close> = docker.define(image .. ', labels = { team = "a b" }'):createScoped()
      assert.equal(
        "user /home/user odd /workspace\n",
        sh(sandbox, 'touch mine; echo "$(id -un) $HOME $KIND $PWD"')
      )
      assert.equal("a b", docker.inspect(sandbox.id).Config.Labels.team)
      for set in sh(sandbox, "grep -h ^Cap /proc/self/status /proc/1/status", "root"):gmatch "\t(%x+)" do
        assert.equal(0, tonumber(set, 16) & (1 << 12 | 1 << 13))
      end
      local change = "ip link set lo mtu 9000"
      checks.contains(sandbox:run({ command = change, user = "root" }).stderr, "not permitted")
      docker.cli(("exec %s %s"):format(sandbox.id, change)) -- the engine's exec keeps the capability
      checks.contains(sandbox:run({ command = "touch /.moonbox/x", user = "root" }).stderr, "Read-only")
      local call = "curl -s --http0.9 -m 1 --abstract-unix-socket moonbox-guest http://guest | wc -c"
      assert.equal("0\n", sh(sandbox, call))
      assert.not_equal("0\n", sh(sandbox, call, "root"))
    end
  )

  it("hides the host's files, variables and processes, and lets nothing gain privileges", function()
    local file, sleep = harness.folder { f = "" } .. "/f", checks.uniqueSleep()
    local outside <close> = moonbox.process.spawn { command = "exec " .. sleep }
    checks.awaitRunning(sleep)
    local probe = ("ls %s /run/docker.sock; env; cat /proc/[0-9]*/cmdline /proc/self/status; true"):format(
      file
    )
    local options = { env = { HOST_ONLY = "kept-outside" } }
    local onHost = checks.shell(probe, { env = { HOST_ONLY = "kept-outside" } }).stdout
    local inside = harness.ok({ "run", "-f", docker.definition(), "-c", probe }, options)
    outside:kill()
    for _, sign in ipairs {
      file .. "\n",
      "docker.sock\n",
      "kept-outside",
      sleep:match "%S+$",
      "NoNewPrivs:\t0",
    } do
      checks.contains(onHost, sign)
      checks.lacks(inside, sign)
    end
  end)

  it("runs host commands for any user, also with no caller there", function()
    local fields =
      'commands = { greet = function(ctx) return { stdout = "hi " .. ctx.args[1] .. ctx.stdin } end }'
    local session = checks.session(docker.definition('user = "user"', fields))
    assert.equal("hi a!", harness.ok { "run", "-f", session.file, "-c", "printf ! | greet a" })
    local job = session:detach "until [ -e go ]; do sleep 0.02; done; greet b >answer; mv answer done"
    local id = moonbox.json.decode(session:ok "inspect").id
    docker.cli(("exec -w /workspace %s sh -c 'touch go; until [ -e done ]; do sleep 0.02; done'"):format(id))
    session:ok("wait", job)
    assert.equal("hi b", session:sh "cat done")
  end)

  it("works in an image with no shell, no /etc and no /tmp", function()
    docker.cli(
      "import - bare",
      images.tar { { "echo", moonbox.fs.readFile "/usr/bin/busybox", mode = "755" } }
    )
    local sandbox <close> = docker.define('image = "bare"'):createScoped()
    assert.equal("hi\n", sandbox:run({ argv = { "/echo", "hi" } }).stdout)
    sandbox:writeFile("a.txt", "needle\n")
    checks.contains(moonbox.json.encode(sandbox.tools.grep { pattern = "needle" }), "a.txt")
    checks.contains(harness.failure(sandbox.run, sandbox, "true").message, "/bin/sh")
  end)

  it("enforces limits, and changes them at the next start with the files kept", function()
    local session = checks.session(docker.definition 'pids = 20, cpus = 0.5, labels = { a = "b" }')
    local limits =
      "cd /sys/fs/cgroup; cat pids/pids.max cpu/cpu.cfs_quota_us 2>/dev/null || cut -d' ' -f1 pids.max cpu.max"
    assert.equal("20\n50000\n", session:sh("echo kept >file; " .. limits))
    local source = moonbox.fs.readFile(session.file)
    moonbox.fs.writeFile(session.file, (source:gsub("20, cpus = 0.5", "30, cpus = 1")))
    checks.contains(session:cli("run", "-c", "true").stderr, "differs in cpus and pids")
    session:ok "stop"
    assert.equal("kept\n30\n100000\n", session:sh("cat file; " .. limits))
  end)

  it("refuses what it cannot give, and leaves nothing", function()
    local before = docker.inventory()
    if not docker.engine:call({ path = "/info" }).MemoryLimit then
      checks.contains(refusal("memory = 64").message, "cannot enforce", "memory")
    end
    checks.contains(refusal('runtime = "absent"').message, "absent")
    checks.contains(refusal('user = "absent"').message, "no user absent")
    checks.contains(refusal('image = "host"').message, '"host"')
    checks.contains(refusal('network = "host"').message, "cannot enforce the network policy")
    checks.contains(
      refusal('mounts = { { source = ".", mountPoint = "/a", mode = "overlay" } }').message,
      "overlay"
    )
    assert.same(before, docker.inventory())
  end)

  it("refuses a limit that an engine with no cgroups would take and ignore", function()
    local containers = require "moonbox.providers.docker.containers"
    local engine = require("moonbox.providers.docker.engine").new(docker.engine.endpoint)
    local spec = { options = { image = docker.IMAGE, pids = 20 }, record = {} }
    engine.knownInfo = { CgroupDriver = "none" }
    checks.contains(harness.failure(containers.create, engine, "limited", spec).message, "cannot enforce")
    engine.knownInfo = nil
    containers.create(engine, "limited", spec)
    containers.destroy(engine, "limited", harness.folder())
  end)

  it("joins a network of the engine's where the policy allows that, with a runtime by its name", function()
    docker.cli "network create --internal inner"
    local options = 'network = "inner", networkPolicy = "allow-all", runtime = "runc"'
    local sandbox <close> = docker.define(options):createScoped()
    checks.contains(sh(sandbox, "ip address"), "eth0")
    sandbox:writeFile("index.html", "served")
    sh(sandbox, "httpd -p 127.0.0.1:8080")
    assert.equal("served", moonbox.http.request({ url = sandbox:exposePort(8080).url }).body)
  end)

  it("mounts host folders with native's guards, and shares volumes", function()
    local folder = harness.folder {
      ["p/.git/HEAD"] = "ref",
      ["p/.git/config"] = "",
      ["p/state/x"] = "secret",
      ["ro/f"] = "read\n",
    }
    moonbox.fs.writeFile(
      folder .. "/p/sandbox.lua",
      ([[local moonbox = require "moonbox"
      return moonbox.defineSandbox { backend = %s }]]):format(docker.backend [[
        mounts = { { source = ".", mountPoint = "/workspace", mode = "rw" }, { source = "../ro", mountPoint = "/ro" } },
        volumes = { { name = "shared", mountPath = "/shared" } }]])
    )
    local printed = harness.ok({
      "run",
      "-f",
      folder .. "/p/sandbox.lua",
      "-c",
      [[
      cat /ro/f; ls state; echo passed >/shared/f
      for file in new .git/index /ro/g sandbox.lua .git/config .git/hooks/pre-commit; do
        (echo >>$file) 2>/dev/null && echo $file
      done
      chmod 755 new && ! chmod u+s new 2>/dev/null && echo plain
      mv .git aside 2>/dev/null || echo pinned]],
    }, { env = { MOONBOX_HOME = folder .. "/p/state" } })
    assert.equal("read\nnew\n.git/index\nplain\npinned\n", printed)
    assert.equal("\n", moonbox.fs.readFile(folder .. "/p/new"))
    local other <close> =
      docker.define('user = "user", volumes = { { name = "shared", mountPath = "/v" } }'):createScoped()
    assert.equal("passed\n", sh(other, "touch /v/mine; cat /v/f"))
  end)

  it("diffs against a template or a snapshot, anywhere in the files, and leaves no image", function()
    local before, folder =
      docker.inventory(), harness.folder { a = "one\n", gone = "", [".gitignore"] = "*.log\n" }
    local definition = docker.define(nil, ("workspace = %q"):format(folder))
    local sandbox = definition:create()
    assert.same({}, sandbox:diff())
    sh(sandbox, "echo two >a; rm gone; touch x.log; echo >>/etc/group")
    sandbox:snapshot "first"
    assert.same({
      { path = "/etc/group", change = "modified", type = "file" },
      { path = "/workspace/a", change = "modified", type = "file" },
      { path = "/workspace/gone", change = "deleted", type = "file" },
      { path = "/workspace/x.log", change = "added", type = "file" },
    }, sandbox:diff())
    local patch = sandbox:diff { patch = true }
    checks.contains(patch, "-one\n+two\n", "a/gone")
    checks.lacks(patch, "x.log")
    sandbox:restore "first"
    sh(sandbox, "cp -p a /tmp/was; echo six >a; touch -r /tmp/was a; rm /tmp/was")
    assert.same({ { path = "/workspace/a", change = "modified", type = "file" } }, sandbox:diff "first")
    sandbox:deleteSnapshot "first"
    assert.equal("six\n", sandbox:readFile "a")
    sandbox:destroy()
    require("moonbox.templates").forget(definition)
    assert.same(before, docker.inventory())
  end)

  it("renames the folders of a fork, which are as they were, beside a mount and after a cut", function()
    local folder = harness.folder { ["host/kept"] = "kept\n" }
    local mounts = ('mounts = { { source = %q, mountPoint = "/workspace/a/host" } }'):format(
      folder .. "/host"
    )
    local original <close> = docker.define(mounts):createScoped()
    local describe =
      "stat -c '%n %a %u:%g %Y %F' . d d/* && stat -c %h d/f top && cat d/f a/b/g a/host/kept && ls -A"
    local expected = sh(
      original,
      [[mkdir -p /outside d/empty e a/b; echo one >d/f; echo two >a/b/g; ln d/f d/same; ln d/f top; ln d/f e/far; ln -s nowhere d/link; mkfifo d/pipe
      chown -h 12:34 d d/f d/link; chmod 4751 d/f; chmod 2750 d; touch -d '2001-02-03 04:05' d/f d/empty d; ]]
        .. describe
    )
    local fork = original:fork(harness.unique())
    finally(function()
      fork:destroy()
    end)
    local function rename(path)
      local fields = { path = path, target = path .. ".moved" }
      return pcall(require("moonbox.transport").call, fork, "rename", fields)
    end
    assert.equal(expected, sh(fork, describe))
    assert.equal("EXDEV", select(2, rename "/outside").reason)
    assert(rename "/workspace/a/b")
    assert(rename "/workspace/d")

    sh(fork, "mkdir -p d .moonbox-lifting/whole; mv d.moved .moonbox-lifting/whole/d; mv a/b.moved a/b")
    local saved = fork:fork(harness.unique())
    local _ <close> = require("moonbox.tasks").defer(function()
      saved:destroy()
    end)
    assert.equal("one\n", sh(saved, "cat d/f; test ! -e .moonbox-lifting"))
    fork:stop()
    assert.equal(expected:match "\n.*", sh(fork, describe):match "\n.*")
  end)

  it("runs the manual's command", function()
    docker.cli(("tag %s alpine"):format(docker.IMAGE))
    local result = checks.shell(
      'moonbox() { "$MOONBOX" "$@"; }\n'
        .. require("spec.support.manual.blocks").blockWith("docs/docker.md", "moonbox run")
    )
    docker.cli "rmi alpine"
    checks.contains(result.stdout .. result.stderr, "Linux ")
    assert.equal(0, result.exitCode)
  end)

  it("flattens an image before it has too many layers", function()
    local snapshots = require "moonbox.providers.docker.snapshots"
    local most, before = snapshots.MOST_LAYERS, docker.inventory()
    snapshots.MOST_LAYERS = 1
    local sandbox = docker.define():create()
    sandbox:writeFile("file", "kept")
    sandbox:restore(sandbox:snapshot "flat")
    snapshots.MOST_LAYERS = most
    assert.equal("kept", sh(sandbox, "cat file"))
    assert.equal(
      1,
      #docker.engine:inspect("/images/" .. docker.inspect(sandbox.id).Image .. "/json").RootFS.Layers
    )
    sandbox:deleteSnapshot "flat"
    sandbox:destroy()
    assert.same(before, docker.inventory())
  end)

  it("has what lies in an image's VOLUME in templates, snapshots and diffs", function()
    local options = imageWith("VOLUME /home", "USER user", "ENV KIND=odd")
    local definition = docker.define(options, ("workspace = %q"):format(harness.folder { a = "seeded\n" }))
    local sandbox <close> = definition:createScoped()
    sh(sandbox, "echo $KIND $USER >~/file")
    sandbox:snapshot "full"
    assert.same({ { path = "/home/user/file", change = "added", type = "file" } }, sandbox:diff())
    sh(sandbox, "rm ~/file")
    sandbox:restore "full"
    assert.equal("seeded\nodd user\n", sh(sandbox, "cat a ~/file"))
  end)

  it("pulls from a registry with the login that is stored, and says so", function()
    local folder = harness.folder {
      ["registry.yml"] = [[{ version: 0.1, storage: { inmemory: {} }, http: { addr: "127.0.0.1:5000" },
        auth: { htpasswd: { realm: test, path: passwords } } }]],
    }
    images.host("htpasswd -Bbc passwords user 's3c:r?t>>~'", { cwd = folder })
    local registry =
      moonbox.process.spawn { command = "exec docker-registry serve registry.yml >log 2>&1", cwd = folder }
    local _ <close> = require("moonbox.tasks").defer(function()
      registry:kill "KILL"
    end)
    local name, config = "127.0.0.1:5000/team/tool:1", "--config " .. folder
    harness.eventually(function()
      return pcall(docker.cli, config .. " login -u user --password-stdin 127.0.0.1:5000", "s3c:r?t>>~")
    end, "the registry")
    docker.cli(("import - %s"):format(name), images.base())
    docker.cli(config .. " push " .. name)
    docker.cli("rmi " .. name)
    local function run(image, login)
      local env = { MOONBOX_DOCKER_IMAGE = image, DOCKER_CONFIG = login }
      return harness.cli({ "run", "--provider", "docker", "--", "id", "-u" }, { env = env })
    end
    checks.refused(run(name), 125, "cannot pull " .. name, "docker login 127.0.0.1:5000")
    checks.refused(run(name .. "0", folder), 125, "cannot pull", "not found")
    local pulled = run(name, folder)
    assert.same({ "0\n", "moonbox: pulling " .. name .. "\n" }, { pulled.stdout, pulled.stderr })
    assert.equal("", run(name).stderr)
  end)
end)
